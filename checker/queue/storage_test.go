package queue

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/squall/squall/checker/internal/checktest"
	"github.com/squall/squall/checker/ledger"
)

// fakeLedgers has each ledger's layout. Length counts its durable entries, also while it is open.
type fakeLedgers map[int64]*ledger.Layout

func (f fakeLedgers) Layout(id int64) *ledger.Layout { return f[id] }
func (f fakeLedgers) Durable(id, entry int64) bool   { return entry < f[id].Length }

func link(id, first int64) Link {
	return Link{Ledger: id, First: first, Before: Stamp{1000 * first, 10 * first}}
}

// storageScene is a topic with four entries in ledger 1, and a cursor in ledger 2. Ledger 3 is to be the next.
type storageScene struct {
	*Storage
	ledgers fakeLedgers
}

func newStorageScene() storageScene {
	ledgers := fakeLedgers{1: {Length: 4}, 2: {}, 3: {}}
	s := storageScene{NewStorage(ledgers, func() time.Duration { return 0 }), ledgers}
	s.Made(1, "t", "", 0)
	s.Made(2, "t", "sub", 0)
	s.Made(3, "t", "", 0)
	s.Listed("coord", "t", []Link{link(1, 0)})
	s.Receipted("broker", 1, 3)
	s.save(SavedAcks{})
	s.CursorInLedger("coord", "t", "sub", 2)
	return s
}

func (s storageScene) save(acks SavedAcks) {
	s.Saving(2, acks)
	s.ledgers[2].Length++
}

func (s storageScene) rollOver(length int64) {
	s.ledgers[1].State = ledger.Closed
	s.Listed("coord", "t", []Link{link(1, 0), link(3, length)})
}

func (s storageScene) trim() {
	s.rollOver(4)
	s.Listed("coord", "t", []Link{link(3, 4)})
}

func (s storageScene) ack(entry int64, cumulative bool, unacked ...int64) {
	s.AckReceipted("broker", s.Acking("t", "sub", []AckedEntry{{1, entry, unacked}}, cumulative))
}

func TestBrokersClaimOnlyWhatIsStored(t *testing.T) {
	type scene = storageScene
	third := SavedAcks{Increment: true, Ranges: []SavedRange{{2, 3}}}
	part := func(unacked int64) SavedAcks {
		return SavedAcks{Increment: true, Batches: []SavedBatch{{2, []int64{unacked}}}}
	}
	unsaved := checktest.Rejected("has not saved")
	for name, c := range map[string]struct {
		then func(scene)
		want checktest.Expectation
	}{
		"an early receipt":   {func(s scene) { s.Receipted("broker", 1, 4) }, checktest.Rejected("no ack quorum")},
		"an unlisted ledger": {func(s scene) { s.Receipted("broker", 3, 0) }, checktest.Rejected("no topic's list")},
		"a roll-over":        {func(s scene) { s.rollOver(4) }, checktest.Accepted},
		"a disputed end":     {func(s scene) { s.rollOver(3) }, checktest.Rejected("closed with 4")},
		"an open end":        {func(s scene) { s.Listed("coord", "t", []Link{link(1, 0), link(3, 4)}) }, checktest.Rejected("not closed")},
		"a deposed owner":    {func(s scene) { s.Loaded("t"); s.rollOver(4) }, checktest.Rejected("it is in epoch 1")},
		"entries taken for none": {
			func(s scene) { s.ledgers[1].State = ledger.Closed; s.Listed("coord", "t", []Link{link(3, 0)}) },
			checktest.Rejected("has 0 entries"),
		},
		"a trim":                    {func(s scene) { s.save(SavedAcks{Floor: 4}); s.trim(); s.Deleted("coord", 1) }, checktest.Accepted},
		"a trim before the save":    {func(s scene) { s.Saving(2, SavedAcks{Floor: 4}); s.trim() }, checktest.Rejected("saved at offset 0")},
		"a trim after unsubscribe":  {func(s scene) { s.CursorDeleted("t", "sub"); s.trim() }, checktest.Accepted},
		"a listed ledger deleted":   {func(s scene) { s.Deleted("coord", 1) }, checktest.Rejected("still part of t")},
		"a cursor's ledger deleted": {func(s scene) { s.Deleted("coord", 2) }, checktest.Rejected("still holds the cursor")},
		"an empty cursor ledger": {
			func(s scene) { s.Made(3, "t", "sub", 0); s.CursorInLedger("coord", "t", "sub", 3) },
			checktest.Rejected("no confirmed entry"),
		},
		"a saved ack":           {func(s scene) { s.save(third); s.ack(2, false) }, checktest.Accepted},
		"an ack on its way":     {func(s scene) { s.Saving(2, third); s.ack(2, false) }, unsaved},
		"an ack saved and lost": {func(s scene) { s.save(third); s.save(SavedAcks{}); s.ack(2, false) }, unsaved},
		"a cumulative ack":      {func(s scene) { s.save(third); s.ack(2, true) }, unsaved},
		"an ack of no entry":    {func(s scene) { s.ack(9, false) }, checktest.Accepted},
		"part of a batch":       {func(s scene) { s.save(part(0b10)); s.ack(2, false, 0b10) }, checktest.Accepted},
		"another part":          {func(s scene) { s.save(part(0b10)); s.ack(2, false, 0b01) }, unsaved},
		"both parts":            {func(s scene) { s.save(part(0b10)); s.save(part(0b01)); s.ack(2, false) }, checktest.Accepted},
		"a seek overtakes it": {func(s scene) {
			ack := s.Acking("t", "sub", []AckedEntry{{Ledger: 1}}, false)
			s.Sought("t", "sub", 0, 0)
			s.AckReceipted("broker", ack)
		}, checktest.Accepted},
	} {
		s := newStorageScene()
		c.then(s)
		t.Run(name, func(t *testing.T) { c.want.Assert(t, s.Result()) })
	}
}

func TestABrokerAdmitsRequestsOnlyWithItsLock(t *testing.T) {
	a := Admission{Broker: "a", Last: 9, Session: 1}
	for name, c := range map[string]struct {
		steps func(*Owners)
		want  checktest.Expectation
	}{
		"another's lock": {func(o *Owners) { o.Locked(0, 2); o.Admit(a) }, checktest.Rejected("does not hold")},
		"removed early":  {func(o *Owners) { o.Admit(a); o.Unlocked("coord", 0, 0) }, checktest.Rejected("is removed while")},
		"released":       {func(o *Owners) { o.Admit(a); o.Stop(a); o.Unlocked("coord", 0, 0) }, checktest.Accepted},
		"expired":        {func(o *Owners) { o.Admit(a); o.SessionEnded(1); o.Unlocked("coord", 0, 0) }, checktest.Accepted},
	} {
		var o Owners
		o.Locked(0, 1)
		c.steps(&o)
		t.Run(name, func(t *testing.T) { c.want.Assert(t, o.Result()) })
	}
}

func TestAPolicyMustBeApplied(t *testing.T) {
	for name, c := range map[string]struct {
		policy Policy
		floor  int64
		want   string
	}{
		"no policy":        {Policy{}, 0, ""},
		"young enough":     {Policy{TTL: 8 * time.Second}, 1, ""},
		"too old":          {Policy{TTL: 8 * time.Second}, 0, "t/sub still has offset 0, which is past its TTL"},
		"within the quota": {Policy{DropBeyond: 20}, 1, ""},
		"beyond the quota": {Policy{DropBeyond: 20}, 0, "beyond its quota"},
		"not yet consumed": {Policy{Trims: true}, 3, ""},
		"consumed":         {Policy{Trims: true}, 4, "t still has ledger 1"},
		"retained":         {Policy{Trims: true, RetainFor: 7 * time.Second}, 4, ""},
		"no longer":        {Policy{Trims: true, RetainFor: 5 * time.Second}, 4, "t still has ledger 1"},
	} {
		s := newStorageScene()
		for entry := range int64(4) {
			s.Stamped(1, link(0, entry+1).Before)
		}
		s.rollOver(4)
		s.save(SavedAcks{Floor: c.floor})
		c.policy.IsSubscription = func(string) bool { return true }
		got := s.Overdue("t", 0, c.policy, time.Unix(10, 0))
		assert.Contains(t, got, c.want, name)
		assert.Equal(t, c.want == "", got == "", name)
		s.Loaded("t")
		assert.Empty(t, s.Overdue("t", 0, c.policy, time.Unix(10, 0)), "%s, once superseded", name)
	}
}
