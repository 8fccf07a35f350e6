// Package topiclog stores a topic as a chain of ledgers, with its cursors.
//
// Fencing keeps the data safe, not the brokers' ownership lock. Loading a topic
// raises its epoch, on which every write to its metadata is conditional, and
// fences its open ledgers. An earlier owner can then confirm no entry and change
// nothing. A Log that meets any such refusal fails for good, and the topic is loaded afresh.
package topiclog

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/squall/squall/model/bugs"
	"github.com/squall/squall/model/coord/metastore"
	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/model/ledger"
	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim/env"
)

// ErrSuperseded means that the topic has been loaded again since, here or elsewhere.
var ErrSuperseded = errors.New("the topic has a newer owner")

// Config holds the limits that all topics share.
type Config struct {
	// LedgerEntries and CursorEntries are the lengths at which a topic's ledger and a cursor's roll over.
	LedgerEntries, CursorEntries int64
	// LedgerAge, if set, also ends a ledger this long after its first entry, so that an idle topic frees its space.
	LedgerAge time.Duration
	// CacheEntries is how many of the latest entries stay in memory, while there is room.
	CacheEntries int
	// CacheBytes is that room, for all topics together. Zero means DefaultCacheBytes.
	CacheBytes int
	// CursorBytes is about the most acks in one entry of a cursor's ledger. Zero means DefaultCursorBytes.
	CursorBytes int
	// WholeBatches saves no acks inside a batch, as in Pulsar. One that is acknowledged in part comes again whole.
	// A Log goes by its Owner, who takes this as the default.
	WholeBatches bool
	Bug          bugs.Bug
}

// The defaults of a [Config].
const (
	DefaultCacheBytes  = 64 << 20
	DefaultCursorBytes = 1 << 20
)

// ledgerBytes also ends a ledger, so that space is freed in reasonable steps, and no read is larger.
const ledgerBytes = 64 << 20

// Storage is what a process needs to load topics.
type Storage struct {
	Env     env.Env
	Meta    *metastore.Store
	Ledgers *ledger.Client
	Config

	caches wire.Queue[*cache]
	cached int // bytes
}

// Owner is what a Log needs from whoever loads it.
type Owner struct {
	Retention Retention
	// WholeBatches is that of [Config], for this topic.
	WholeBatches bool
	// OnFail is called once if the Log stops working.
	OnFail func(error)
	// OnTrim is called before the entries up to an offset are deleted.
	OnTrim func(offset int64)
}

// Log is one loading of one topic.
type Log struct {
	*Storage
	owner   Owner
	path    string
	epoch   int32
	err     error
	cursors []*Cursor
	// latestAt is a time at which this is known to have been the topic's latest loading.
	latestAt time.Duration

	// lock orders changes to the chain, and to the cursors that hold trimming back.
	lock  env.Mutex
	chain chain

	end  int64
	last Stamp
	// pending holds the entries that are not confirmed; newest is the last one's stamp.
	pending wire.Queue[*pendingEntry]
	newest  Stamp
	writer  *ledger.Writer
	// rolling holds new entries back for the next ledger.
	rolling  bool
	ageing   env.Timer // nil until it is first needed
	trimming bool
	cache    *cache
	readers  map[int64]*ledger.Reader // of closed ledgers
}

type pendingEntry struct {
	stored []byte
	done   func(offset int64, entry Entry)
	after  []func()
}

// Load takes over the topic whose metadata is at path, or makes it.
func (s *Storage) Load(t env.Task, path string, owner Owner) (*Log, error) {
	epoch, err := s.Meta.Next(t, path)
	if err != nil {
		return nil, err
	}
	l := &Log{
		Storage: s, owner: owner, path: path, epoch: int32(epoch),
		cache: &cache{}, readers: map[int64]*ledger.Reader{},
	}
	if err := l.loadChain(t); err != nil {
		return nil, err
	}
	if err := l.loadCursors(t); err != nil {
		return nil, err
	}
	return l, nil
}

// Epoch is higher for each loading of a topic.
func (l *Log) Epoch() int32 { return l.epoch }

// write changes the metadata, unless the topic has been loaded since. It may take effect more than once.
func (l *Log) write(t env.Task, steps ...proto.Request) error {
	if l.err != nil {
		return l.err
	}
	began := t.Now()
	response := l.Meta.Multi(t, slices.Insert(steps, 0, proto.Check(l.path, l.epoch))...)
	switch response.Code {
	case proto.OK:
		l.latestAt = max(l.latestAt, began)
		return nil
	case proto.BadVersion:
		l.Env.Probe("broker/stale-owner-refused")
		return ErrSuperseded
	case proto.NodeExists:
		return nil // a create was repeated
	default:
		return response.Code.Err()
	}
}

// Confirm asks a quorum whether this is still the topic's latest loading. If so,
// no other broker has given a receipt for anything that this one does not know.
func (l *Log) Confirm(t env.Task) error {
	l.check(l.write(t))
	return l.err
}

// ConfirmSince is Confirm for a moment that has passed, which a write that began later may have settled already.
func (l *Log) ConfirmSince(t env.Task, moment time.Duration) error {
	if l.latestAt > moment {
		return l.err
	}
	return l.Confirm(t)
}

// chainNode is the child of a topic's node that lists its ledgers.
const chainNode = "ledgers"

func (l *Log) chainPath() string { return l.path + "/" + chainNode }

func (l *Log) loadChain(t env.Task) error {
	data, _, err := l.Meta.Get(t, l.chainPath())
	if errors.Is(err, proto.NoNode) {
		return l.startLedger(t)
	}
	if err != nil {
		return err
	}
	l.chain, err = decodeChain(data)
	if err != nil {
		return err
	}
	l.Env.Probe("broker/took-over-topic")
	// Only the last ledger's length is not in the chain.
	first := len(l.chain) - 1
	if l.Bug.Is(bugs.LedgerEndDisputed) {
		first = 0
	}
	l.end, l.last = l.chain[first].first, l.chain[first].before
	for i := first; i < len(l.chain); i++ {
		l.chain[i].first = l.end
		if err := l.recoverLedger(t, l.chain[i].ledger); err != nil {
			return err
		}
	}
	l.newest = l.last
	return l.startLedger(t)
}

func (l *Log) recoverLedger(t env.Task, id int64) error {
	reader, err := l.Ledgers.Recover(t, id)
	if err != nil || reader.Len() == 0 {
		return err
	}
	stored, err := reader.Read(t, reader.Len()-1, 1)
	if err != nil {
		return err
	}
	l.end += reader.Len()
	l.last = decodeEntry(stored[0]).Stamp
	l.readers[id] = reader
	return nil
}

// startLedger continues the chain after its last ledger has been closed. An empty one is dropped.
func (l *Log) startLedger(t env.Task) error {
	writer, err := l.Ledgers.CreateFor(t, ledger.Owner{Node: l.chainPath(), Epoch: l.epoch})
	if err != nil {
		return err
	}
	kept, dropped := l.chain, chain(nil)
	if n := len(kept); n > 0 && kept[n-1].first == l.end {
		kept, dropped = kept[:n-1], kept[n-1:]
	}
	added := link{ledger: writer.ID(), first: l.end, before: l.last}
	if n := len(kept); n > 0 {
		follows := added.ledger > kept[n-1].ledger && added.first >= kept[n-1].first
		env.Assert(l.Env, follows, "ledger %d does not follow ledger %d of %s", added.ledger, kept[n-1].ledger, l.path)
	}
	extended := append(slices.Clip(kept), added)
	if err := l.saveChain(t, extended); err != nil {
		return err
	}
	l.writer = writer
	return l.deleteLedgers(t, dropped)
}

func (l *Log) saveChain(t env.Task, changed chain) error {
	request := proto.SetData(l.chainPath(), changed.encode(), proto.AnyVersion)
	if l.chain == nil {
		request = proto.Create(request.Path, request.Data, proto.Persistent)
	}
	err := l.write(t, request)
	if err == nil {
		l.chain = changed
	}
	return err
}

func (l *Log) deleteLedgers(t env.Task, links chain) error {
	var err error
	for _, gone := range links {
		delete(l.readers, gone.ledger)
		err = errors.Join(err, l.Ledgers.Delete(t, gone.ledger))
	}
	return err
}

// check fails the Log on an error, and reports whether it still works.
func (l *Log) check(err error) bool {
	if err != nil && l.err == nil {
		l.Abandon(err)
		l.owner.OnFail(err)
	}
	return l.err == nil
}

// Abandon stops the Log without writing anything more.
func (l *Log) Abandon(cause error) {
	if l.err != nil {
		return
	}
	l.err = fmt.Errorf("%s: %w", l.path, cause)
	l.writer.Abandon()
	l.stopAgeing()
	for _, c := range l.cursors {
		c.abandonWriter()
		c.idle.Broadcast()
	}
}

// Close confirms the entries that are on their way, and moves the cursors from their
// ledgers to the metadata, so that the next owner has nothing to recover.
func (l *Log) Close(t env.Task) {
	l.lock.Lock(t)
	defer l.lock.Unlock()
	l.rolling = true
	if l.err == nil {
		l.check(l.writer.Close(t))
	}
	if l.err == nil {
		for _, c := range slices.Clone(l.cursors) {
			l.check(c.close(t))
		}
	}
	l.Abandon(errors.New("closed"))
}
