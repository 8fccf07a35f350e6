package zab

import (
	"cmp"
	"slices"
)

type transaction struct {
	zxid Zxid
	data []byte
	// hidden is never set, unless a planted bug leaves a transaction in the log that the tree does not get.
	hidden bool
}

// history is the recent end of the log, in memory.
type history struct {
	// base is the transaction just before txns. It is committed and applied.
	base Zxid
	// baseIndex is the log index of txns[0].
	baseIndex int64
	txns      []transaction
	room      []transaction // the array behind txns
	// applied counts the txns that are committed and that the state machine has.
	applied int
}

// zxidAfter is the zxid reached after the first n txns.
func (h *history) zxidAfter(n int) Zxid {
	if n == 0 {
		return h.base
	}
	return h.txns[n-1].zxid
}

func (h *history) last() Zxid      { return h.zxidAfter(len(h.txns)) }
func (h *history) committed() Zxid { return h.zxidAfter(h.applied) }

// countUpTo counts the txns at or before zxid.
func (h *history) countUpTo(zxid Zxid) int {
	n, _ := slices.BinarySearchFunc(h.txns, zxid+1, func(t transaction, z Zxid) int { return cmp.Compare(t.zxid, z) })
	return n
}

// push reuses the room that forget has left, once that is as much as the txns take.
func (h *history) push(txn transaction) {
	if n := len(h.txns); n == cap(h.txns) {
		if len(h.room) < 2*n+1 {
			h.room = make([]transaction, 3*n+16)
		}
		h.txns = h.room[:copy(h.room, h.txns)]
		clear(h.room[n:])
	}
	h.txns = append(h.txns, txn)
}

// forget drops the first n txns, which must be applied.
func (h *history) forget(n int) {
	h.base = h.zxidAfter(n)
	clear(h.txns[:n])
	h.txns, h.baseIndex, h.applied = h.txns[n:], h.baseIndex+int64(n), h.applied-n
}

// hideTail is what comes of reporting the applied zxid: a leader's DIFF then starts before the
// log's end, and nothing cuts the rest of the log. It returns the part of the DIFF that is new.
func (h *history) hideTail(diff []transaction) []transaction {
	for i := h.applied; i < len(h.txns); i++ {
		if h.txns[i].hidden = len(diff) == 0 || diff[0].zxid != h.txns[i].zxid; !h.txns[i].hidden {
			diff = diff[1:]
		}
	}
	return diff
}
