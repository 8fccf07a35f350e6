package runner

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"

	"github.com/squall/squall/results"
	"github.com/squall/squall/sim"
	"github.com/squall/squall/sim/plans"
)

// A worker is this same program, started again with workerVariable set. It reads gobs
// of [Request] from one pipe, and writes gobs of reply to another.
const (
	workerVariable = "SQUALL_WORKER"
	requestsFD     = 3
	repliesFD      = 4
)

// maxStack makes endless recursion fail in a fraction of a second. Go's default is four times as much.
const maxStack = 256 << 20

// reply is one message from a worker. An empty one says that it is ready. Each request then gets
// any number with a Line, and one with a Result, a Stopped or an Error. The last one says farewell.
type reply struct {
	Line    *sim.LogLine
	Result  *results.Result
	Stopped *Stopped
	Error   string
	// Grown asks for the worker to be replaced.
	Grown bool
	// Failed, in the farewell, says that the worker's test failed outside any verdict.
	Failed bool
}

// workerRole is read once and removed, so that a program that a worker starts is no worker itself.
var workerRole = func() string {
	role := os.Getenv(workerVariable)
	_ = os.Unsetenv(workerVariable) // it fails only on a bad name
	return role
}()

// WorkerRole is the Role of the [Program] that started this process, or "" if this is no worker.
func WorkerRole() string { return workerRole }

// Serve makes a pool's runs until the pool closes. failed, if set, is asked at the end
// whether something went wrong that no result shows, such as a data race.
func Serve(scenarios []Scenario, failed func() bool) {
	// A signal is for the parent, which lets the runs under way end.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	debug.SetMaxStack(maxStack)
	local := NewLocal(scenarios, 1)
	heap := &collector{ballast: uint64(len(local.ballast))}
	if !slices.ContainsFunc(local.outlines, func(o plans.Outline) bool { return o.Exclusive }) {
		// A run is one thread, and the other cores are the other workers'.
		runtime.GOMAXPROCS(1)
		runtime.MemProfileRate = 0 // no worker writes that profile, and each collection would add it up
		local.collector = heap
	}
	s := &server{replies: gob.NewEncoder(inherited(repliesFD))}
	requests := make(chan Request)
	go s.read(gob.NewDecoder(inherited(requestsFD)), requests)
	s.send(reply{})
	atStart := peakResidentMiB()
	for request := range requests {
		result, err := local.Run(request, func(line sim.LogLine) { s.send(reply{Line: &line}) })
		s.setBusy(false)
		final := finalReply(result, err)
		final.Grown = peakResidentMiB()-atStart > request.Limits.orDefaults(1).MemoryMiB/growthShare
		s.send(final)
		heap.betweenRuns()
	}
	s.send(reply{Failed: failed != nil && failed()})
}

// A worker is replaced once it has grown by this part of the memory limit. A simulated
// crash frees nothing that C code has allocated, so only the end of the process does.
const growthShare = 12

func peakResidentMiB() uint64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on a bad argument
	if runtime.GOOS == "darwin" {
		return uint64(usage.Maxrss) >> 20 // in bytes, where others count KiB
	}
	return uint64(usage.Maxrss) >> 10
}

func inherited(fd int) *os.File {
	syscall.CloseOnExec(fd)
	// Without this a read would hold on to the one processor until the runtime noticed.
	_ = syscall.SetNonblock(fd, true) // a bad descriptor fails the first read or write
	return os.NewFile(uintptr(fd), "the pool's pipe")
}

func finalReply(result *results.Result, err error) reply {
	if stopped, is := errors.AsType[*Stopped](err); is {
		return reply{Stopped: stopped}
	}
	if err != nil {
		return reply{Error: err.Error()}
	}
	return reply{Result: result}
}

type server struct {
	lock    sync.Mutex
	replies *gob.Encoder
	busy    bool
}

// read also ends the process if its parent dies during a run, which may be an endless one.
func (s *server) read(decoder *gob.Decoder, requests chan<- Request) {
	for {
		var request Request
		err := decoder.Decode(&request)
		wasBusy := s.setBusy(err == nil)
		switch {
		case err == nil:
			requests <- request
		case wasBusy:
			os.Exit(1)
		default:
			close(requests)
			return
		}
	}
}

func (s *server) setBusy(busy bool) (was bool) {
	s.lock.Lock()
	defer s.lock.Unlock()
	was, s.busy = s.busy, busy
	return was
}

func (s *server) send(r reply) {
	s.lock.Lock()
	err := s.replies.Encode(r)
	s.lock.Unlock()
	if err == nil {
		return
	}
	if !errors.Is(err, syscall.EPIPE) {
		fmt.Fprintln(os.Stderr, "squall: a worker cannot reply:", err)
	}
	os.Exit(1)
}
