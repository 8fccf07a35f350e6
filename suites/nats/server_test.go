package nats

import (
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/squall/squall/sim/native"
)

const rolePoll = 250 * time.Millisecond

const configuration = `
server_name: %s
listen: 0.0.0.0:4222
http: 0.0.0.0:8222
logtime: false
jetstream { store_dir: data, sync_interval: %q }
cluster { name: squall, listen: 0.0.0.0:6222, routes: [%s] }
`

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func serve(n *native.Node, syncInterval string) {
	var routes []string
	for _, peer := range n.Peers() {
		routes = append(routes, "nats://"+peer+":6222")
	}
	file := fmt.Appendf(nil, configuration, n.Name(), syncInterval, strings.Join(routes, ", "))
	must(os.WriteFile("nats.conf", file, 0o600))
	options, err := server.ProcessConfigFile("nats.conf")
	must(err)
	s, err := server.NewServer(options)
	must(err)
	s.ConfigureLogger()
	s.SetLogger(&supervisor{Logger: s.Logger(), watched: s}, false, false)
	s.Start()
	for s.Running() {
		n.SetRole("meta-leader", s.JetStreamIsLeader())
		n.SetRole("leader", s.JetStreamIsStreamLeader(server.DEFAULT_GLOBAL_ACCOUNT, streamNames[0]))
		time.Sleep(rolePoll)
	}
}
