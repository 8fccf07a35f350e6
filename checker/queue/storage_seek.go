package queue

// seekTarget is where a cursor's latest seek has put it.
type seekTarget struct {
	offset int64
	known  bool
	// passed is set once an ack or a policy may have taken the cursor further.
	passed bool
}

// PendingSeek is a seek that waits for its answer.
type PendingSeek struct {
	cursor *storedCursor
	resets int
}

// Seeking records a seek as a consumer sends it.
func (s *Storage) Seeking(topic, cursor string) PendingSeek {
	c := s.topic(topic).cursor(cursor)
	return PendingSeek{c, c.resets}
}

// Sought records that a seek has moved a cursor to an entry.
func (s *Storage) Sought(topic, name string, ledger, entry int64) {
	c := s.topic(topic).cursor(name)
	c.resets++
	c.target = seekTarget{}
	if place, listed := c.topic.find(ledger); listed {
		c.target = seekTarget{offset: c.topic.chain[place].First + entry, known: true}
	}
}

// Advancing records any ack as it is sent, and any move of a cursor by a policy.
func (s *Storage) Advancing(topic, cursor string) { s.topic(topic).cursor(cursor).target.passed = true }

// SeekAnswered checks a seek's success, as a broker sends it: the next owner must find the cursor at the target.
func (s *Storage) SeekAnswered(broker string, seek PendingSeek) {
	c := seek.cursor
	isLatest := c.resets == seek.resets+1
	if !c.exists || !isLatest || !c.target.known {
		return
	}
	s.examined++
	target := c.target.offset
	if floor := s.saved(c).floorUpTo(target + 1); floor < target || floor > target && !c.target.passed {
		s.fail(broker, "confirms a seek to offset %d, but the cursor %v is saved at offset %d", target, c, floor)
	}
}
