package topiclog

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"

	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/model/bugs"
	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/model/ledger"
	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim/env"
)

const (
	noLedger   int64 = 0
	namePrefix       = "_"
)

// Cursor is a subscription's set of acks. Each save appends the whole set to the
// cursor's own ledger. The cursor's node names that ledger or, when there is none, holds the set itself.
type Cursor struct {
	Acks
	// Properties are saved with the acks.
	Properties []byte
	log        *Log
	name       string
	// transient is set on a cursor that is not stored: a reader's, or one that has been deleted.
	transient  bool
	savedFloor int64
	// justReset is set from a Reset until the save after it.
	justReset bool

	ledger int64
	writer *ledger.Writer // nil if the next save needs a new ledger

	saving  bool
	waiters []func() // for the save after the one under way
	idle    env.Cond
}

// Name is the subscription's name.
func (c *Cursor) Name() string { return c.name }

// Durable reports whether the cursor outlives this loading.
func (c *Cursor) Durable() bool { return !c.transient }

func (c *Cursor) path() string { return c.log.path + "/" + NodeName(c.name) }

// NodeName turns any text into the name of one node.
func NodeName(text string) string { return namePrefix + url.QueryEscape(text) }

// FromNodeName undoes NodeName, and reports whether the name is one of its.
func FromNodeName(node string) (string, bool) {
	escaped, found := strings.CutPrefix(node, namePrefix)
	text, err := url.QueryUnescape(escaped)
	return text, found && err == nil
}

// Cursors lists the cursors. The slice is valid until the Log is next used.
func (l *Log) Cursors() []*Cursor { return l.cursors }

// Cursor finds a cursor, or returns nil.
func (l *Log) Cursor(name string) *Cursor {
	if i := slices.IndexFunc(l.cursors, func(c *Cursor) bool { return c.name == name }); i >= 0 {
		return l.cursors[i]
	}
	return nil
}

func (l *Log) loadCursors(t env.Task) error {
	nodes, err := l.Meta.Children(t, l.path)
	for _, node := range nodes {
		if name, isCursor := FromNodeName(node); isCursor {
			c := &Cursor{log: l, name: name}
			if err := c.recover(t); err != nil {
				return fmt.Errorf("cursor %s: %w", name, err)
			}
			l.cursors = append(l.cursors, c)
		}
	}
	return err
}

// Earliest and Latest stand for a topic's Start and End, wherever those are by then.
var (
	Earliest = Position{-1, -1}
	Latest   = Position{math.MaxInt64, math.MaxInt64}
)

// OpenCursor finds a cursor, or makes one at a position.
func (l *Log) OpenCursor(t env.Task, name string, at Position, durable bool) (*Cursor, error) {
	l.lock.Lock(t)
	defer l.lock.Unlock()
	if c := l.Cursor(name); c != nil || l.err != nil {
		return c, l.err
	}
	c := &Cursor{log: l, name: name, transient: !durable, savedFloor: math.MaxInt64}
	if c.floor, _ = l.Offset(at); durable {
		c.savedFloor = c.floor
		if !l.check(l.write(t, proto.Create(c.path(), node(noLedger, c.state()), proto.Persistent))) {
			return nil, l.err
		}
	}
	l.cursors = append(l.cursors, c)
	return c, nil
}

// Delete removes the cursor for good, once the saves already asked for are done.
func (c *Cursor) Delete(t env.Task) error {
	l := c.log
	l.lock.Lock(t)
	defer l.lock.Unlock()
	defer l.Trim()
	if c.awaitIdle(t); !c.transient {
		c.transient = true
		c.abandonWriter()
		if err := l.write(t, proto.Delete(c.path(), proto.AnyVersion)); errors.Is(err, proto.NoNode) || l.check(err) {
			l.check(c.replaceLedger(t, noLedger))
		}
	}
	c.Drop()
	return l.err
}

// Drop forgets a cursor that is not durable.
func (c *Cursor) Drop() {
	c.log.cursors = slices.DeleteFunc(c.log.cursors, func(other *Cursor) bool { return other == c })
}

// Reset makes an entry, or the oldest that is kept, the first that is not acknowledged,
// and forgets all acks after it. It does so only if still wanted by the time that no trim is under way.
func (c *Cursor) Reset(t env.Task, offset int64, unacked protocol.Places, wanted func() bool) bool {
	l := c.log
	l.lock.Lock(t)
	defer l.lock.Unlock()
	if !wanted() {
		return false
	}
	if c.Acks, c.justReset = (Acks{floor: max(offset, l.Start())}), true; len(unacked) > 0 && c.floor == offset {
		c.AddPart(offset, unacked)
	}
	return true
}

func (c *Cursor) state() []byte {
	var e wire.Encoder
	acks := c.Acks
	if c.justReset && c.log.Bug.Is(bugs.ResetSkipsEntry) {
		acks.floor = min(acks.floor+1, c.log.end)
	}
	if c.justReset = false; c.log.WholeBatches {
		acks.partial = nil
	}
	acks.encode(&e)
	e.Raw(c.Properties)
	return e.Buf
}

func node(ledger int64, inlineState []byte) []byte {
	var e wire.Encoder
	e.Int64(ledger)
	e.Raw(inlineState)
	return e.Buf
}

// recover reads the last saved state, and shuts the earlier owner out of the ledger.
func (c *Cursor) recover(t env.Task) error {
	l := c.log
	data, _, err := l.Meta.Get(t, c.path())
	if err != nil {
		return err
	}
	d := wire.NewDecoder(data)
	if c.ledger = d.Int64(); c.ledger != noLedger {
		state, err := c.readLedger(t)
		if err != nil {
			return err
		}
		l.Env.Probe("broker/cursor-from-ledger")
		d = wire.NewDecoder(state)
	}
	if c.Acks, c.Properties = decodeAcks(d), d.Rest(); d.Err() != nil {
		return d.Err()
	}
	if len(c.partial) > 0 {
		l.Env.Probe("broker/recovered-batch-acks")
		if c.ledger == noLedger && l.Bug.Is(bugs.BatchAcksNotRestored) {
			c.partial = nil
		}
	}
	if len(c.ranges) > 0 {
		l.Env.Probe("broker/recovered-ack-holes")
		if l.Bug.Is(bugs.CursorSkipsHole) {
			c.AddBefore(c.ranges[0].first)
		}
	}
	// If this loading is superseded already, the cursor may be from a later chain.
	if c.floor < l.Start() || c.floor > l.end {
		if err := l.write(t); err != nil {
			return err
		}
		env.Assert(l.Env, false, "the saved cursor %s is at offset %d, but the topic has only %d to %d", c.path(), c.floor, l.Start(), l.end)
		c.AddBefore(l.Start())
	}
	c.savedFloor = c.floor
	return nil
}

func (c *Cursor) readLedger(t env.Task) ([]byte, error) {
	reader, err := c.log.Ledgers.Recover(t, c.ledger)
	if err != nil {
		return nil, err
	}
	entries, err := reader.Read(t, reader.Len()-1, 1)
	if err != nil {
		return nil, err
	}
	return entries[0], nil
}
