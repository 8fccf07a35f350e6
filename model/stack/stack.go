// Package stack wires the systems into a cluster: it gives the program of each server.
package stack

import (
	"time"

	"github.com/squall/squall/model/broker"
	"github.com/squall/squall/model/bugs"
	"github.com/squall/squall/model/coord"
	"github.com/squall/squall/model/coord/client"
	"github.com/squall/squall/model/coord/metastore"
	"github.com/squall/squall/model/ledger"
	"github.com/squall/squall/model/ledger/bookie"
	"github.com/squall/squall/sim/env"
)

// The folders in which the servers keep their files, on their own disks.
const (
	CoordDir  = "coord"
	BookieDir = "bookie"
)

// Cluster describes all the servers. Each program fills in its own address, folder and bug.
type Cluster struct {
	// CoordAddrs are where the coordination servers take clients, in the order of Coord.Peers.
	CoordAddrs []string
	Coord      coord.Config
	// SessionTimeout is that of the bookies' and the brokers' sessions.
	SessionTimeout time.Duration

	Bookie bookie.Config
	Ledger ledger.Config
	// AuditGrace is how long a bookie may be away before its entries are copied to others.
	AuditGrace time.Duration

	Broker broker.Config
	Bug    bugs.Bug
}

// Session describes a session with the coordination service.
func (c *Cluster) Session() client.Config {
	return client.Config{Servers: c.CoordAddrs, Timeout: c.SessionTimeout}
}

// CoordServer is the program of the coordination server with the given place in CoordAddrs.
func (c *Cluster) CoordServer(id int) func(env.Env) {
	config := c.Coord
	config.ID, config.ClientAddr = id, c.CoordAddrs[id]
	config.Dir, config.Bug = CoordDir, c.Bug
	return func(e env.Env) { coord.Start(e, config) }
}

// Ledgers makes a client of the ledger store, with a session of its own.
func (c *Cluster) Ledgers(e env.Env) (*ledger.Client, *metastore.Store) {
	meta := metastore.Open(e, c.Session())
	if !c.Coord.LocalSync {
		meta.TrustSync()
	}
	config := c.Ledger
	config.Bug = c.Bug
	return ledger.NewClient(e, config, meta), meta
}

// BookieServer is the program of a bookie, which also stands for auditor.
func (c *Cluster) BookieServer(addr string) func(env.Env) {
	config := c.Bookie
	config.Addr, config.Dir, config.Bug = addr, BookieDir, c.Bug
	return func(e env.Env) {
		ledgers, meta := c.Ledgers(e)
		bookie.Start(e, config, meta)
		ledgers.StartAuditor(c.AuditGrace)
	}
}

// BrokerServer is the program of a broker.
func (c *Cluster) BrokerServer(addr string) func(env.Env) {
	config := c.Broker
	config.Addr, config.Log.Bug = addr, c.Bug
	return func(e env.Env) {
		ledgers, meta := c.Ledgers(e)
		broker.Start(e, config, meta, ledgers)
	}
}
