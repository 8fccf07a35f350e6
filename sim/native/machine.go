package native

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"time"

	"github.com/squall/squall/sim"
	"github.com/squall/squall/sim/env"
	"github.com/squall/squall/sim/internal/filesystem"
)

// Where a node finds things.
const (
	workingDir = "/work"
	tempDir    = "/tmp"
	homeDir    = "/root"
	zonesDir   = "/usr/share/zoneinfo"
	binDir     = "/usr/bin"
)

const mostSkew = 10 * time.Microsecond

// machine is a node that runs Go code: what outlives its processes.
type machine struct {
	setup
	node  *sim.Node
	peers []string
	files *filesystem.FS
	// starts counts its processes so far, and process is the one that is alive, if any.
	starts  int
	process *process
	health
}

// setup is what a test has said about one node.
type setup struct {
	args, env []string
	trees     []tree
	ready     func(*Node) error
	failStop  *regexp.Regexp
}

// tree is files that a node starts with.
type tree struct {
	dir   string
	files fs.FS
}

func (r *run) addMachine(node *sim.Node, peers []string) (*machine, error) {
	m := &machine{setup: r.world.setupOf(node.Name()), node: node, peers: peers, files: filesystem.Mount(node)}
	if m.args != nil && r.variables == nil {
		return nil, fmt.Errorf("%s cannot have arguments, since it shares os.Args: see %s", node.Name(), settingVariables.Name)
	}
	m.files.Unordered = settingDirectories.Get(r.Settings) == "posix"
	m.files.TornSectors = settingSectors.Get(r.Settings) == "torn"
	m.files.KeepsUnsynced = settingUnsynced.Get(r.Settings) == "kept"
	m.files.Wiped = func() {
		if err := m.install(); err != nil {
			panic(err) // it has worked before, on a disk as empty as this one
		}
	}
	// Programs seed generators from the time of day, on which no two real machines agree to the nanosecond.
	node.JumpWallClock(env.Between(r.World.Rand("native/skew/"+node.Name()), 0, mostSkew))
	r.machines = append(r.machines, m)
	return m, m.install()
}

// pid differs from one start to the next, as programs that keep one in a file expect.
func (m *machine) pid() int { return 100 + m.starts }

func absolute(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join(workingDir, name)
}

// install fills an empty disk.
func (m *machine) install() error {
	if err := m.installSystem(); err != nil {
		return err
	}
	for _, t := range m.trees {
		if err := m.files.PutTree(absolute(t.dir), t.files); err != nil {
			return fmt.Errorf("the files for %s of %s: %w", t.dir, m.node.Name(), err)
		}
	}
	return nil
}

// testFolder matches the names that testing.T.TempDir gives.
var testFolder = regexp.MustCompile(`^(Test|Benchmark|Fuzz).*\d$`)

func (m *machine) installSystem() (err error) {
	put := func(name string, mode fs.FileMode, text string) *filesystem.Inode {
		n, failure := m.files.Put(name, mode, []byte(text))
		if failure != nil {
			err = errors.Join(err, failure)
			return &filesystem.Inode{}
		}
		n.System = true
		return n
	}
	const dir, file, device = fs.ModeDir | 0o755, 0o644, fs.ModeDevice | fs.ModeCharDevice | 0o666
	for _, name := range []string{"/etc", "/dev", "/proc/self", "/run", "/var/lib", "/var/log", "/var/tmp", binDir, homeDir} {
		put(name, dir, "")
	}
	put(tempDir, dir|fs.ModeSticky|fs.ModePerm, "")
	put("/var/run", fs.ModeSymlink|fs.ModePerm, "").Target = "/run"
	put("/etc/hostname", file, m.node.Name()+"\n")
	put("/etc/passwd", file, "root:x:0:0:root:"+homeDir+":/bin/sh\n")
	put("/etc/group", file, "root:x:0:\n")
	for _, name := range []string{"null", "zero", "random", "stdout", assertionsDevice} {
		put("/dev/"+name, device, "").Target = name
	}
	put("/dev/urandom", device, "").Target = "random"
	put("/dev/stderr", device, "").Target = "stdout"
	put("/dev/stdin", device, "").Target = "null"
	put(m.executable(), 0o755, "")
	put("/proc/self/exe", fs.ModeSymlink|fs.ModePerm, "").Target = m.executable()

	put(zonesDir, dir, "").Borrow(zonesDir, nil)
	put(workingDir, dir, "").Borrow(".", func(name string) bool { return name == "testdata" })
	for _, root := range []string{os.TempDir(), os.Getenv("GOTMPDIR")} {
		if filepath.IsAbs(root) {
			put(root, dir, "").Borrow(root, testFolder.MatchString)
		}
	}
	return err
}

func (m *machine) executable() string { return path.Join(binDir, m.node.Name()) }

// enterWorkingDir makes it again if the program has removed it, as a supervisor would.
func (m *machine) enterWorkingDir() *filesystem.Inode {
	dir, err := m.files.Put(workingDir, fs.ModeDir|0o755, nil)
	if err != nil {
		return m.files.Root()
	}
	return dir
}
