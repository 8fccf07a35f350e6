package broker

import (
	"fmt"
	"maps"
	"slices"
)

func (b *broker) describe() (lines []string) {
	for _, u := range b.bundles {
		lines = append(lines, fmt.Sprintf("bundle %08x-%08x in session %#x, releasing=%t", u.first, u.last, u.session.Session(), u.releasing))
		for _, name := range slices.Sorted(maps.Keys(u.topics)) {
			lines = append(lines, u.topics[name].describe()...)
		}
	}
	return lines
}

func (tp *topic) describe() []string {
	if !tp.ready || tp.err != nil {
		return []string{fmt.Sprintf("  topic %s: not serving, error=%v", tp.name, tp.err)}
	}
	log := tp.log
	id := func(offset int64) string {
		p := log.Position(max(offset, log.Start()))
		return fmt.Sprint(p.Ledger, ":", p.Entry)
	}
	lines := []string{fmt.Sprintf("  topic %s: offsets %d up to %d, next at %v, %d producers", tp.name, log.Start(), log.End(), id(log.End()), len(tp.producers))}
	for _, s := range tp.subscriptions {
		floor := s.cursor.Floor()
		lines = append(lines, fmt.Sprintf("    subscription %s: first unacknowledged offset %d at %v%s, next to send %d, %d to send again, %d consumers",
			s.cursor.Name(), floor, id(floor), s.cursor.DescribeBeyond(), s.next, len(s.replay), len(s.consumers)))
	}
	return lines
}
