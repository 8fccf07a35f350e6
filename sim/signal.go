package sim

// Signal is a kind of moment at which a fault is likely to matter.
type Signal string

// The signals.
const (
	SyncStarted  Signal = "fsync"
	SyncFinished Signal = "synced"
	Sent         Signal = "send"
	RoleChanged  Signal = "role"
	DiskDamaged  Signal = "damaged"
	DiskWiped    Signal = "wiped"
	// Wrote is a write to a file, and NameChanged the creation, renaming or removal of one.
	Wrote       Signal = "write"
	NameChanged Signal = "name"
	// Connected comes on both ends of a new TCP connection.
	Connected Signal = "connect"
	// Started comes before a process has run any of its code.
	Started Signal = "start"
	// Stopped is the end of any process. Exited follows it for one that stopped itself.
	Stopped Signal = "stopped"
	Exited  Signal = "exited"
)

// OnSignal calls fn at every signal. fn runs in the middle of a node's event,
// so it must leave any change to the world to [World.After].
func (w *World) OnSignal(fn func(*Node, Signal)) { w.watchers = append(w.watchers, fn) }

func (w *World) signal(n *Node, s Signal) {
	for _, fn := range w.watchers {
		fn(n, s)
	}
}
