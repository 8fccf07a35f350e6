package nats

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/squall/squall/sim/native"
)

// settling is how long a healed cluster may take to show a message that it has.
// TCP may back off for as long again as a cut has lasted, and an election then takes up to 9s.
const settling = time.Minute

// readBack reads each stream through every server, and then drains its consumer.
func (c *client) readBack(*native.Node, int) {
	for _, s := range c.streams {
		deadline := time.Now().Add(settling)
		c.awaitConsumer(s, deadline)
		last := c.awaitReplicas(s, deadline)
		for _, host := range c.present() {
			c.readReplica(s, host, last)
		}
		c.drain(s)
	}
}

func (c *cluster) present() []string {
	return slices.DeleteFunc(slices.Clone(c.hosts), func(host string) bool { return c.gone[host] })
}

// awaitConsumer waits until the cluster knows of the stream and its consumer, which every client has seen created.
func (c *client) awaitConsumer(s *stream, deadline time.Time) {
	c.insist(func(ctx context.Context) error {
		_, err := c.consumers[s].Info(ctx)
		forgotten := errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrConsumerNotFound)
		if forgotten && time.Now().After(deadline) {
			c.violations.add(lost, "the cluster has forgotten %s or its consumer: %v", s.name, err)
		}
		return err
	})
}

// awaitReplicas waits until every server has the stream, up to the same last message.
func (c *client) awaitReplicas(s *stream, deadline time.Time) (last uint64) {
	c.insist(func(ctx context.Context) error {
		lasts := map[string]uint64{}
		last = 0
		for _, host := range c.present() {
			state, err := localState(ctx, host, s.name)
			if err != nil {
				return err
			}
			lasts[host], last = state.LastSeq, max(last, state.LastSeq)
		}
		agree := true
		for _, own := range lasts {
			agree = agree && own == last
		}
		switch {
		case agree && last >= s.newest:
			return nil
		case time.Now().Before(deadline):
		case last < s.newest:
			c.violations.add(lost, "%s:%d was confirmed, but the replicas end at %v", s.name, s.newest, lasts)
		default:
			c.violations.add(diverged, "the replicas of %s still end at %v after %v", s.name, lasts, settling)
		}
		return errors.New("the replicas have not settled")
	})
	return last
}

// localState asks a server's monitoring port for its own copy of a stream. It is zero if there is none.
func localState(ctx context.Context, host, name string) (state server.StreamState, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+host+":8222/jsz?streams=true", nil)
	must(err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return state, err
	}
	defer response.Body.Close() //nolint:errcheck // it was only read
	var info server.JSInfo
	err = json.NewDecoder(response.Body).Decode(&info)
	for _, account := range info.AccountDetails {
		for _, stream := range account.Streams {
			if stream.Name == name {
				state = stream.State
			}
		}
	}
	return state, err
}

// readReplica uses direct gets, which a server answers from its own copy once that is current.
func (c *client) readReplica(s *stream, host string, last uint64) {
	conn, js := connect([]string{host})
	defer conn.Close()
	var replica jetstream.Stream
	c.insist(func(ctx context.Context) (err error) {
		replica, err = js.Stream(ctx, s.name)
		return err
	})
	for sequence := uint64(1); sequence <= last && len(c.violations) == 0; sequence++ {
		c.insist(func(ctx context.Context) error {
			message, err := replica.GetMsg(ctx, sequence)
			switch {
			case err == nil:
				s.saw(host, sequence, c.idOf(message.Data))
			case !errors.Is(err, jetstream.ErrMsgNotFound):
				return err
			case s.ids[sequence] != 0:
				c.violations.add(lost, "%s lacks message %d, which was at %s:%d", host, s.ids[sequence], s.name, sequence)
			}
			return nil
		})
	}
}

// drain consumes until every message has been handled. A new leader of the consumer may say
// for a moment that it has no more, so only one that goes on saying so has skipped a message.
func (c *client) drain(s *stream) {
	deadline := time.Now().Add(settling)
	for len(c.violations) == 0 {
		c.fetch(s, 100, func(message jetstream.Msg, sequence uint64) { c.acknowledge(s, message, sequence) })
		var info *jetstream.ConsumerInfo
		c.insist(func(ctx context.Context) (err error) {
			info, err = c.consumers[s].Info(ctx)
			return err
		})
		if info == nil || info.NumPending > 0 || info.NumAckPending > 0 {
			continue
		}
		skipped := s.unacknowledged()
		if len(skipped) == 0 {
			return
		}
		if time.Now().After(deadline) {
			c.violations.add(lost, "the consumer of %s has nothing left, but nobody acknowledged %v", s.name, skipped)
		}
		time.Sleep(time.Second)
	}
}
