package native

import (
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing/fstest"
)

// configuration is one call that sets up some nodes.
type configuration struct {
	nodes string
	apply func(*setup)
}

func (w *World) configure(nodes string, apply func(*setup)) {
	w.configurations = append(w.configurations, configuration{nodes, apply})
}

// setupOf applies, in their order, the calls that name a node or its group.
func (w *World) setupOf(node string) (s setup) {
	for _, c := range w.configurations {
		if slices.Contains(w.named[c.nodes], node) {
			c.apply(&s)
		}
	}
	return s
}

// name lets the methods that set nodes up find some that run Go code, together and one by one.
func (w *World) name(group string, nodes []string) {
	for _, node := range nodes {
		w.named[node] = []string{node}
	}
	w.named[group] = nodes
}

func (w *World) checkNames() {
	w.checkHostNames()
	w.checkRecords()
	for _, name := range slices.Sorted(maps.Keys(w.tolerated)) {
		if w.group(name) == nil {
			w.mistake("no group of servers is named %q", name)
		}
	}
	for _, c := range w.configurations {
		if w.named[c.nodes] == nil {
			w.mistake("no server, client or group of them is named %q", c.nodes)
		}
	}
}

// Args adds to the command line of some nodes, after the program's name. Here and in Env, Files and
// Ready, nodes is a name that was given to Server, Servers, Client or Clients, or that of one node.
func (w *World) Args(nodes string, args ...string) {
	w.configure(nodes, func(s *setup) { s.args = append(s.args, args...) })
}

// Env sets environment variables, given as "KEY=value", for each process of some nodes. A node inherits none.
func (w *World) Env(nodes string, variables ...string) {
	for _, variable := range variables {
		if strings.Index(variable, "=") < 1 {
			w.mistake("the environment variable %q for %s is not KEY=value", variable, nodes)
		}
	}
	w.configure(nodes, func(s *setup) { s.env = append(s.env, variables...) })
}

// Files copies files, such as those of an [os.DirFS], into a directory of some nodes before they first start.
// A relative path begins at the working directory.
func (w *World) Files(nodes, dir string, files fs.FS) {
	w.configure(nodes, func(s *setup) { s.trees = append(s.trees, tree{dir, files}) })
}

// Ready says how to tell that a server has started. The function runs in each of its processes, beside
// main, every 100 ms until it returns nil. It may block, as on a request to localhost.
// Once the faults relent, a server with an undamaged disk must become ready.
func (w *World) Ready(nodes string, ready func(*Node) error) {
	w.configure(nodes, func(s *setup) { s.ready = ready })
}

// FailStop names the panics by which some servers stop on purpose, as on a disk error. Such a panic is an exit with
// an error, and any other still fails the run. The pattern must match "panic: " and the panic's value, or else a
// line that the process has printed.
func (w *World) FailStop(nodes string, pattern *regexp.Regexp) {
	w.configure(nodes, func(s *setup) { s.failStop = pattern })
}

// Disk shows a directory of a node as its processes see it, and meets no fault. A relative path begins at the working
// directory. Read it in a check, an invariant or a goal, or after the run.
func (w *World) Disk(node, dir string) fs.FS {
	w.configure(node, func(*setup) {})
	return nodeDir{w, node, dir}
}

type nodeDir struct {
	world     *World
	node, dir string
}

func (d nodeDir) Open(name string) (fs.File, error) {
	if r := d.world.run; r != nil && r.machine(d.node) != nil {
		return r.machine(d.node).files.View(absolute(d.dir)).Open(name)
	}
	return fstest.MapFS{}.Open(name)
}
