package apache

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/squall/squall/internal/zkprobe"
)

// Size is the number of servers in an Ensemble.
const Size = 3

// Tick is the ensemble's tickTime. A silent leader is given up after five.
const Tick = 200 * time.Millisecond

// A server has two ports for its peers.
const (
	quorumPort = iota
	electionPort
	peerPorts
)

// route is the way from one server to a port of another.
type route struct{ from, to, port int }

// Ensemble is servers that reach each other only through proxies. Clients reach them directly.
type Ensemble struct {
	Servers [Size]*Server
	proxies map[route]*proxy
	cancel  context.CancelFunc
	serving sync.WaitGroup
}

// StartEnsemble returns once every server serves clients. Their files go under dir.
func StartEnsemble(ctx context.Context, classPath, dir string) (*Ensemble, error) {
	life, cancel := context.WithCancel(context.Background())
	e := &Ensemble{proxies: map[route]*proxy{}, cancel: cancel}
	for id := range e.Servers {
		e.Servers[id] = &Server{ClassPath: classPath, ID: id + 1, Dir: filepath.Join(dir, fmt.Sprint("server", id+1))}
	}
	err := e.wire(life)
	for _, s := range e.Servers {
		if err == nil {
			err = s.Start()
		}
	}
	if err == nil {
		err = e.WaitServing(ctx)
	}
	if err != nil {
		e.Stop()
		return nil, err
	}
	return e, nil
}

func (e *Ensemble) wire(life context.Context) error {
	// The proxies bind first, or they could take a port that was found free for a server.
	for i := range Size * Size * peerPorts {
		if r := (route{i % Size, i / Size % Size, i / Size / Size}); r.from != r.to {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				return err
			}
			context.AfterFunc(life, func() { _ = listener.Close() })
			e.proxies[r] = &proxy{listener: listener}
		}
	}
	free, err := FreeAddrs(Size * (peerPorts + 1))
	if err != nil {
		return err
	}
	addr := func(r route) string {
		if r.from == r.to {
			return free[Size*(r.port+1)+r.to]
		}
		return e.proxies[r].addr()
	}
	for r, p := range e.proxies {
		p.target = addr(route{r.to, r.to, r.port})
		if r.port == electionPort {
			p.callBack = addr(route{r.to, r.from, r.port})
		}
		e.serving.Go(func() { p.serve(life) })
	}
	for from, s := range e.Servers {
		s.Addr, s.Settings = free[from], []string{fmt.Sprint("tickTime=", Tick.Milliseconds()), "initLimit=25", "syncLimit=5"}
		for to := range Size {
			_, election, _ := net.SplitHostPort(addr(route{from, to, electionPort}))
			s.Settings = append(s.Settings, fmt.Sprintf("server.%d=%s:%s", to+1, addr(route{from, to, quorumPort}), election))
		}
	}
	return nil
}

// Addrs lists the addresses for clients.
func (e *Ensemble) Addrs() (addrs []string) {
	for _, s := range e.Servers {
		addrs = append(addrs, s.Addr)
	}
	return addrs
}

// WaitServing blocks until every server has served clients.
func (e *Ensemble) WaitServing(ctx context.Context) error {
	for _, s := range e.Servers {
		if err := s.WaitServing(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Leader is the index of a server that says it leads, or -1.
func (e *Ensemble) Leader() int {
	return slices.IndexFunc(e.Servers[:], func(s *Server) bool { return zkprobe.Mode(s.Addr) == "leader" })
}

// Isolate cuts a server off from its peers, or joins it to them again.
func (e *Ensemble) Isolate(server int, cut bool) {
	for r, p := range e.proxies {
		if r.from == server || r.to == server {
			p.cut.Store(cut)
		}
	}
}

// Stop kills the servers and closes the proxies.
func (e *Ensemble) Stop() {
	for _, s := range e.Servers {
		s.Kill()
	}
	e.cancel()
	e.serving.Wait()
}
