package zab

import "fmt"

var messageNames = [...]string{
	msgVote:          "vote",
	msgFollowerInfo:  "follower-info",
	msgNewEpoch:      "new-epoch",
	msgAckEpoch:      "ack-epoch",
	msgAckEpochAgain: "ack-epoch-again",
	msgDiff:          "diff",
	msgTrunc:         "trunc",
	msgSnap:          "snap",
	msgPropose:       "propose",
	msgNewLeader:     "new-leader",
	msgAckNewLeader:  "ack-new-leader",
	msgUpToDate:      "up-to-date",
	msgAck:           "ack",
	msgCommit:        "commit",
	msgForward:       "forward",
	msgPing:          "ping",
	msgPong:          "pong",
	msgWhoLeads:      "who-leads",
	msgServing:       "serving",
	msgSync:          "sync",
	msgConfirm:       "confirm",
	msgConfirmed:     "confirmed",
	msgSynced:        "synced",
}

// DescribeFrame puts a message between peers into words.
func DescribeFrame(frame []byte) string {
	m, err := decodeMessage(frame)
	if err != nil || int(m.kind) >= len(messageNames) {
		return "malformed"
	}
	text := "zab " + messageNames[m.kind]
	if m.kind == msgVote {
		b, err := decodeBallot(m)
		if err != nil {
			return "malformed"
		}
		text += fmt.Sprintf(" for server %d round=%d decided=%t", b.choice.id+1, b.round, b.decided)
	}
	if m.epoch != 0 {
		text += fmt.Sprint(" epoch=", m.epoch)
	}
	if m.kind >= msgSync {
		text += fmt.Sprintf(" #%x", int64(m.zxid))
	} else if m.zxid != 0 {
		text += fmt.Sprint(" zxid=", m.zxid)
	}
	if len(m.data) > 0 && m.kind != msgVote {
		text += fmt.Sprintf(" (%d bytes)", len(m.data))
	}
	return text
}

func (p *Peer) describe() []string {
	s := p.store
	if s == nil {
		return []string{"reading its disk"}
	}
	summary := fmt.Sprintf("%s in epoch %d (promised %d): logged %v, committed %v",
		p.role, s.currentEpoch, s.acceptedEpoch, s.last(), s.committed())
	lines := []string{summary}
	if s.damaged {
		lines = append(lines, "its disk is damaged")
	}
	if p.leader != nil {
		p.leader.each(synced, func(f *learner) {
			lines = append(lines, fmt.Sprintf("%s has acknowledged %v", p.config.Peers[f.id], f.acked))
		})
	}
	return lines
}
