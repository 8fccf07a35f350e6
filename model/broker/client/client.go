// Package client has a producer and a consumer that speak Pulsar's protocol.
// Both find their topic's owner by lookup, and find it again when it changes.
package client

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/model/bugs"
	"github.com/squall/squall/sim/env"
)

// ErrNotSent means that a request never left the client, and so had no effect.
// Any other error but a *protocol.Error leaves the outcome unknown.
var ErrNotSent = errors.New("not sent")

var (
	errTimedOut  = errors.New("timed out")
	errDismissed = errors.New("the broker closed it")
	errClosed    = errors.New("closed")
)

// Config describes a client.
type Config struct {
	// Brokers are the addresses at which lookups start, in turn.
	Brokers []string
	// Timeout bounds silence on a connection, and the wait for an answer unless the broker is busy giving others.
	Timeout time.Duration
	Bug     bugs.Bug
}

// MessageID names a stored message. Ids rise along a topic.
type MessageID struct {
	Ledger, Entry int64
	// Index is its place in a batch of BatchSize. Both are zero outside a batch.
	Index, BatchSize int32
}

// Known is false for the id in the receipt of a message that the broker recognised as a duplicate.
func (id MessageID) Known() bool { return id.Ledger >= 0 }

func (id MessageID) sameEntry(other MessageID) bool {
	return id.Ledger == other.Ledger && id.Entry == other.Entry
}

func fromWire(id *protocol.MessageID) MessageID {
	return MessageID{Ledger: int64(id.GetLedger()), Entry: int64(id.GetEntry())}
}

func (id MessageID) toWire() *protocol.MessageID {
	return &protocol.MessageID{Ledger: new(uint64(id.Ledger)), Entry: new(uint64(id.Entry))}
}

// Client shares one connection to each broker among its producers and consumers.
type Client struct {
	env        env.Env
	config     Config
	conns      map[string]*conn
	nextBroker int
	// lostAt has the brokers that have not been heard from since their connection broke.
	lostAt map[string]time.Duration
	// answered is whether the latest query of a topic succeeded.
	answered bool
	// proxies has, for a broker that cannot be reached directly, the address that leads to it.
	proxies map[string]string
	lastID  uint64
	closed  bool
}

// New makes a client. It connects on first use.
func New(e env.Env, config Config) *Client {
	return &Client{
		env: e, config: config, nextBroker: e.Rand().IntN(len(config.Brokers)),
		conns: map[string]*conn{}, lostAt: map[string]time.Duration{}, proxies: map[string]string{},
	}
}

// Close hangs up, and stops every producer and consumer. What they had under way may never be answered.
func (c *Client) Close() {
	c.closed = true
	for _, addr := range slices.Sorted(maps.Keys(c.conns)) {
		c.conns[addr].stream.Abort(errClosed)
	}
}

// newID numbers requests, and each attachment of a producer or a consumer, so
// that nothing meant for an earlier one is taken for a later one's.
func (c *Client) newID() uint64 {
	c.lastID++
	return c.lastID
}

const maxRedirects = 5

// avoidTimeouts is how long lookups skip a broker whose connection broke, as a multiple of the time-out.
const avoidTimeouts = 5

// anyBroker takes the brokers in turn, and skips those that were lost lately, unless all were. While the others
// answer it skips them for good, or each query after a pause would wait for every dead broker again.
func (c *Client) anyBroker() (addr string) {
	for range len(c.config.Brokers) + 1 {
		c.nextBroker = (c.nextBroker + 1) % len(c.config.Brokers)
		addr = c.config.Brokers[c.nextBroker]
		at, lost := c.lostAt[addr]
		worthAnotherTry := !c.answered && c.env.Now()-at > avoidTimeouts*c.config.Timeout
		if !lost || worthAnotherTry {
			break
		}
	}
	return addr
}

// Partitions names the topics that a topic consists of: its partitions, or else itself.
// It tries as many times as there are brokers.
func (c *Client) Partitions(t env.Task, topic string) (names []string, err error) {
	for range c.config.Brokers {
		names, err = c.askPartitions(t, topic)
		if err == nil {
			break
		}
	}
	return names, err
}

func (c *Client) askPartitions(t env.Task, topic string) ([]string, error) {
	id := c.newID()
	query := &protocol.TopicQuery{Topic: new(protocol.FullName(topic)), Request: &id}
	answer, err := c.call(t, c.anyBroker(), id, protocol.Command_PARTITIONS, &protocol.Command{Partitions: query})
	c.answered = err == nil
	if err != nil {
		return nil, err
	}
	var names []string
	for i := range int(answer.GetPartitionsResponse().GetPartitions()) {
		names = append(names, protocol.PartitionName(topic, i))
	}
	if names == nil {
		return []string{topic}, nil
	}
	return names, nil
}

// LookUp returns the address of the topic's owner.
func (c *Client) LookUp(t env.Task, topic string) (string, error) {
	first := c.anyBroker()
	addr := first
	var authoritative *bool
	for range maxRedirects {
		id := c.newID()
		query := &protocol.TopicQuery{Topic: new(protocol.FullName(topic)), Request: &id, Authoritative: authoritative}
		answer, err := c.call(t, addr, id, protocol.Command_LOOKUP, &protocol.Command{Lookup: query})
		c.answered = err == nil
		if err != nil {
			return "", err
		}
		response := answer.GetLookupResponse()
		addr = protocol.Addr(response.GetUrl())
		if response.GetProxied() && addr != first {
			c.proxies[addr] = first
		}
		if response.GetOutcome() == protocol.LookupResponse_CONNECT {
			return addr, nil
		}
		authoritative = new(response.GetAuthoritative())
	}
	return "", fmt.Errorf("lookup of %s: more than %d redirects", topic, maxRedirects)
}

// attachment keeps a producer or a consumer connected to its topic's owner.
type attachment struct {
	client  *Client
	conn    *conn // nil while detached
	id      uint64
	closed  bool
	changed env.Cond
	// refusal is why the last attempt failed.
	refusal error
}

// maintain attaches, and attaches again after each loss, until the attachment is closed.
func (a *attachment) maintain(t env.Task, topic string, attach func(env.Task, *conn) error) {
	c := a.client
	shortest, longest := c.config.Timeout/100, c.config.Timeout/2
	var backoff time.Duration
	for a.wanted() {
		addr, err := c.LookUp(t, topic)
		if err == nil && a.wanted() {
			a.id = c.newID()
			err = attach(t, c.connect(addr))
		}
		if err == nil {
			a.changed.Wait(t, func() bool { return a.conn == nil })
			backoff = shortest
		} else {
			a.refusal = err
			c.env.Logf("attaching to %s: %v", topic, err)
			backoff = min(2*backoff+shortest, longest)
		}
		env.Sleep(t, env.Between(c.env.Rand(), backoff/2, backoff))
	}
}

func (a *attachment) wanted() bool { return !a.closed && !a.client.closed }

func (a *attachment) setConn(to *conn) {
	a.conn = to
	a.changed.Broadcast()
}

// Attached reports whether a broker has accepted it, and has not been lost since.
func (a *attachment) Attached() bool { return a.conn != nil }

// Refusal says why it is not attached.
func (a *attachment) Refusal() error { return cmp.Or(a.refusal, errTimedOut) }

// WaitAttached blocks until the broker has accepted it, for at most limit, and reports whether it has.
func (a *attachment) WaitAttached(t env.Task, limit time.Duration) bool {
	return a.changed.WaitFor(t, limit, func() bool { return a.conn != nil })
}
