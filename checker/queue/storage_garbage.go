package queue

import (
	"fmt"
	"math"
)

// Undeleted names the oldest ledger that a broker has made, that nothing names, and that somebody should delete.
// That is its maker, for as long as serving says that its loading of the topic goes on. If brokers sweep, it is also
// any of them, once the topic has been loaded again.
func (s *Storage) Undeleted(sweeps bool, serving func(topic string, epoch int32) bool) string {
	oldest := int64(math.MaxInt64)
	for id, made := range s.made {
		if id > oldest || s.ledgers.Layout(id) == nil || made.named(id) {
			continue
		}
		superseded := made.epoch < made.topic.epoch
		if superseded && sweeps || !superseded && serving(made.topic.name, made.epoch) {
			oldest = id
		}
	}
	if made := s.made[oldest]; made != nil {
		return fmt.Sprintf("ledger %d, which %s made in epoch %d, is named by nothing and has not been deleted",
			oldest, made.topic.name, made.epoch)
	}
	return ""
}

func (m *madeLedger) named(id int64) bool {
	if m.cursor != nil {
		return m.cursor.exists && m.cursor.ledger == id
	}
	_, listed := m.topic.find(id)
	return listed
}
