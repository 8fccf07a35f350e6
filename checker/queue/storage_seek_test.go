package queue

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/squall/squall/checker/internal/checktest"
)

func TestASeekIsConfirmedOnlyOnceItsTargetIsSaved(t *testing.T) {
	for name, c := range map[string]struct {
		saved     int64
		meanwhile func(storageScene)
		want      checktest.Expectation
	}{
		"the target":         {2, func(storageScene) {}, checktest.Accepted},
		"an earlier entry":   {1, func(storageScene) {}, checktest.Rejected("saved at offset 1")},
		"a later entry":      {3, func(storageScene) {}, checktest.Rejected("saved at offset 3")},
		"an ack after it":    {3, func(s storageScene) { s.Advancing("t", "sub") }, checktest.Accepted},
		"an ack and no save": {1, func(s storageScene) { s.Advancing("t", "sub") }, checktest.Rejected("saved at offset 1")},
		"a later seek":       {2, func(s storageScene) { s.Sought("t", "sub", 1, 0) }, checktest.Accepted},
	} {
		s := newStorageScene()
		seek := s.Seeking("t", "sub")
		s.Sought("t", "sub", 1, 2)
		c.meanwhile(s)
		s.save(SavedAcks{Floor: c.saved})
		s.SeekAnswered("broker", seek)
		t.Run(name, func(t *testing.T) { c.want.Assert(t, s.Result()) })
	}
}

func TestALedgerThatNothingNamesIsItsMakersOrASweepersToDelete(t *testing.T) {
	s := newStorageScene()
	serving := func(string, int32) bool { return true }
	unloaded := func(string, int32) bool { return false }
	assert.Contains(t, s.Undeleted(false, serving), "ledger 3,")
	assert.Empty(t, s.Undeleted(true, unloaded))
	s.Loaded("t")
	assert.Contains(t, s.Undeleted(true, unloaded), "ledger 3,")
	assert.Empty(t, s.Undeleted(false, unloaded))
	delete(s.ledgers, 3)
	assert.Empty(t, s.Undeleted(true, serving))
	s.CursorDeleted("t", "sub")
	assert.Contains(t, s.Undeleted(true, serving), "ledger 2,")
}
