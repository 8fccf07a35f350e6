package nats

import (
	"fmt"
	"log"
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const healthPoll = 2 * time.Second

// NATS leaves out the cause if it cannot list a folder, or make a file in it.
var diskError = regexp.MustCompile(`input/output error|no space left on device|directory (is )?not (readable|writable)`)

// supervisor reads a server's log. On a disk error NATS freezes what is affected, fails its health check,
// and waits to be restarted. A server that is unhealthy for any other reason must recover by itself.
type supervisor struct {
	server.Logger
	watched *server.Server
	alarm   sync.Once
}

func (s *supervisor) Warnf(format string, args ...any) {
	s.Logger.Warnf(format, args...)
	s.read(fmt.Sprintf(format, args...))
}

func (s *supervisor) Errorf(format string, args ...any) {
	s.Logger.Errorf(format, args...)
	s.read(fmt.Sprintf(format, args...))
}

func (s *supervisor) read(line string) {
	if diskError.MatchString(line) {
		s.alarm.Do(func() { go s.restartIfUnhealthy() })
	}
}

func (s *supervisor) restartIfUnhealthy() {
	for {
		time.Sleep(healthPoll)
		// Until then the health check spins on the clock, which stands still while code runs.
		if !s.watched.ReadyForConnections(healthPoll) {
			continue
		}
		response, err := http.Get("http://localhost:8222/healthz")
		must(err)
		must(response.Body.Close())
		if response.StatusCode != http.StatusOK {
			log.Fatal("unhealthy after a disk error")
		}
	}
}
