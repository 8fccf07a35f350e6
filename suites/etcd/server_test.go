package etcd

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/url"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/squall/squall/sim/native"
)

const seatPoll = 200 * time.Millisecond

// seat is a machine's place in the cluster. Each time that it joins it has a new peer port, and a new data folder.
type seat struct {
	peerURL, cluster, state string
}

func peerURL(host string, generation int) string {
	return fmt.Sprintf("http://%s:%d", host, 2380+generation)
}

func clientURL(host string) string { return "http://" + host + ":2379" }

func hostOf(peerURL string) string {
	parsed, err := url.Parse(peerURL)
	must(err)
	return parsed.Hostname()
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// seatsFor seats each member of a cluster, given their peer URLs.
func seatsFor(peerURLs []string, state string) map[string]seat {
	var members []string
	for _, peer := range peerURLs {
		members = append(members, hostOf(peer)+"="+peer)
	}
	seats := map[string]seat{}
	for _, peer := range peerURLs {
		seats[hostOf(peer)] = seat{peer, strings.Join(members, ","), state}
	}
	return seats
}

// noteLoss keeps a member down once its disk is gone. etcd's manual has it removed, and added as a new one.
func (c *cluster) noteLoss(host string) { c.lost[c.seats[host].peerURL] = true }

func (c *cluster) shouldServe(host string) bool {
	peer := c.seats[host].peerURL
	return peer != "" && !c.lost[peer]
}

// serve runs a member for as long as its machine has a seat.
func (c *cluster) serve(n *native.Node) {
	for !c.shouldServe(n.Name()) {
		time.Sleep(seatPoll)
	}
	taken := c.seats[n.Name()]
	go func() {
		for c.seats[n.Name()].peerURL == taken.peerURL {
			time.Sleep(seatPoll)
		}
		os.Exit(0)
	}()

	member, err := embed.StartEtcd(c.configure(n.Name(), taken))
	must(err)
	c.started[n] = member
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	for {
		changed := member.Server.LeaderChangedNotify()
		leader := member.Server.Cluster().Member(member.Server.Leader())
		n.SetRole("leader", leader != nil && leader.PeerURLs[0] == taken.peerURL)
		select {
		case <-changed:
		case <-stop:
			member.Close()
			return
		case <-member.Server.StopNotify():
			return
		case err := <-member.Err():
			log.Fatal(err)
		}
	}
}

// ready holds for a machine without a seat, and for a member that has joined the others.
func (c *cluster) ready(n *native.Node) error {
	if !c.shouldServe(n.Name()) {
		return nil
	}
	if c.started[n] == nil {
		return errors.New("etcd has not started")
	}
	<-c.started[n].Server.ReadyNotify()
	return nil
}

// configure goes through a file, whose names change less between releases than those of embed.Config.
func (c *cluster) configure(host string, s seat) *embed.Config {
	peerPort := s.peerURL[strings.LastIndex(s.peerURL, ":")+1:]
	file, err := json.Marshal(map[string]any{
		"name":                        host,
		"data-dir":                    "data-" + peerPort,
		"listen-peer-urls":            "http://0.0.0.0:" + peerPort,
		"listen-client-urls":          clientURL("0.0.0.0"),
		"initial-advertise-peer-urls": s.peerURL,
		"advertise-client-urls":       clientURL(host),
		"initial-cluster":             s.cluster,
		"initial-cluster-state":       s.state,
		"heartbeat-interval":          c.election.Milliseconds() / 10,
		"election-timeout":            c.election.Milliseconds(),
		"snapshot-count":              c.snapshotCount,
		"backend-batch-limit":         c.batchLimit,
		"enable-grpc-gateway":         false,
		"bcrypt-cost":                 4,
		// The strict check wants five seconds without a fault before any change of members.
		"strict-reconfig-check": false,

		"compaction-batch-limit":                      c.compactionBatch,
		"experimental-compaction-batch-limit":         c.compactionBatch,
		"watch-progress-notify-interval":              time.Second,
		"experimental-watch-progress-notify-interval": time.Second,
	})
	must(err)
	must(os.WriteFile("etcd.json", file, 0o600))
	config, err := embed.ConfigFromFile("etcd.json")
	must(err)
	config.SnapshotCatchUpEntries = uint64(c.snapshotCount/2 + 1)
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(newLogger())
	return config
}

// newLogger leaves the time to the event log.
func newLogger() *zap.Logger {
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{
		LevelKey: "level", MessageKey: "message", EncodeLevel: zapcore.LowercaseLevelEncoder, ConsoleSeparator: " ",
		EncodeDuration: zapcore.StringDurationEncoder,
	})
	return zap.New(zapcore.NewCore(encoder, os.Stderr, zap.InfoLevel))
}

// diskError matches the panics by which etcd stops on a disk error. bbolt calls a database invalid if it cannot read it.
var diskError = regexp.MustCompile(`^panic:? .*(input/output error|no space left on device|invalid database)`)
