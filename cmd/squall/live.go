package main

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/squall/squall/internal/apache"
	"github.com/squall/squall/internal/cli"
	"github.com/squall/squall/workloads"
)

const (
	// defaultLiveRate is gentle enough for a cluster that has other work.
	defaultLiveRate = 200
	mostLiveRate    = 1_000_000
	mostLiveClients = 500
	// These bound the history, which is checked in memory. A publish leads to eight more operations.
	mostLiveRequests  = 2_000_000
	mostLivePublishes = 250_000
	longestFlatOut    = 5 * time.Minute

	liveSessionTimeout = 10 * time.Second
	liveDialTimeout    = 5 * time.Second
)

// liveOptions are the flags that every live system has.
type liveOptions struct {
	load               workloads.Load
	duration, recovery time.Duration
	nemesis            string
	out, page          string
	json               bool
}

func liveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "live",
		Short: "Run a workload and its checks on real ZooKeeper or Pulsar servers",
		RunE: func(_ *cobra.Command, args []string) error {
			return fmt.Errorf("live takes one system, zookeeper or pulsar, and not %q", args)
		},
	}
	options := &liveOptions{}
	flags := command.PersistentFlags()
	flags.DurationVar(&options.duration, "duration", 30*time.Second, "how long the clients work")
	flags.IntVar(&options.load.Rate, "rate", defaultLiveRate, "offer `N` requests, or publishes, a second")
	flags.IntVar(&options.load.Clients, "clients", 5, "use `N` sessions, or producers")
	flags.StringVar(&options.nemesis, "nemesis", "", "YAML `FILE` of your own commands that start and end faults")
	flags.DurationVar(&options.recovery, "recovery", 2*time.Minute,
		"how long the servers get for the read-back, and again for the clean-up")
	flags.StringVar(&options.out, "out", "",
		"`folder` for the history and the summary (default: a new one in results/runs)")
	flags.StringVar(&options.page, "report", "", "draw the history in `FILE.html`")
	flags.BoolVar(&options.json, "json", false, "print the summary as JSON")
	command.AddCommand(liveZooKeeperCommand(options), livePulsarCommand(options))
	return command
}

func liveZooKeeperCommand(options *liveOptions) *cobra.Command {
	var servers, jar string
	var faults []string
	command := &cobra.Command{
		Use:   "zookeeper [--servers HOST:PORT,...]",
		Short: "Check your ZooKeeper ensemble or, without --servers, one that is started on loopback and broken",
		Example: `  squall live zookeeper --servers zk1:2181,zk2:2181,zk3:2181 --rate 500 --nemesis faults.yaml
  squall live zookeeper --duration 1m --report live.html`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			given := command.Flags().Changed
			switch {
			case !given("servers") && given("nemesis"):
				return errors.New("--nemesis is for your own servers: name them with --servers")
			case !given("servers"):
				return options.runOnEnsemble(command, jar, faults)
			case given("jar") || given("faults"):
				return errors.New("--jar and --faults are for live's own ensemble: with --servers, use --nemesis")
			}
			addrs, parent, err := parseConnectString(servers)
			if err != nil {
				return fmt.Errorf("--servers: %w", err)
			}
			workload := &workloads.LiveCoord{
				Load: options.load, Servers: addrs, Parent: parent, SessionTimeout: liveSessionTimeout,
			}
			return options.runOnCluster(command, workload, addrs, mostLiveRequests)
		},
	}
	flags := command.Flags()
	flags.StringVar(&servers, "servers", "",
		"your servers, as `HOST:PORT,...[/PATH]`; it works in a new node under PATH")
	flags.StringVar(&jar, "jar", apache.DebianJar,
		"without --servers: ZooKeeper's jar, or a Java class `path` with its libraries")
	flags.StringSliceVar(&faults, "faults", ensembleFaultKinds(), "without --servers: `kinds` of fault, or none")
	return command
}

var namespaceForm = regexp.MustCompile(`^[-=:.\w]+/[-=:.\w]+$`)

func livePulsarCommand(options *liveOptions) *cobra.Command {
	var serviceURL, namespace string
	command := &cobra.Command{
		Use:     "pulsar --url pulsar://HOST:PORT",
		Short:   "Check your Pulsar cluster",
		Example: "  squall live pulsar --url pulsar://broker1:6650 --rate 1000 --nemesis faults.yaml",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			hosts, isPlain := strings.CutPrefix(serviceURL, "pulsar://")
			switch {
			case serviceURL == "":
				return errors.New("--url is missing: name your brokers, as pulsar://HOST:PORT")
			case !isPlain:
				return errors.New("--url must start with pulsar://, since live speaks neither TLS nor HTTP")
			case !namespaceForm.MatchString(namespace):
				return fmt.Errorf("--namespace is %q, but must be TENANT/NAMESPACE", namespace)
			}
			addrs, err := parseHosts(strings.TrimSuffix(hosts, "/"), "6650")
			if err != nil {
				return fmt.Errorf("--url: %w", err)
			}
			workload := &workloads.LiveQueue{Load: options.load, Brokers: addrs, Namespace: namespace}
			return options.runOnCluster(command, workload, addrs, mostLivePublishes)
		},
	}
	flags := command.Flags()
	flags.StringVar(&serviceURL, "url", "", "your brokers, as `pulsar://HOST:PORT,...`")
	flags.StringVar(&namespace, "namespace", "public/default", "the `TENANT/NAMESPACE` in which it makes its topic")
	return command
}

// validate takes the most requests that the workload's history has room for.
func (o *liveOptions) validate(flatOut bool, mostRequests int) error {
	switch {
	case o.duration < time.Second:
		return fmt.Errorf("--duration is %v, but must be at least 1s", o.duration)
	case o.recovery < time.Second:
		return fmt.Errorf("--recovery is %v, but must be at least 1s", o.recovery)
	case o.load.Clients < 1 || o.load.Clients > mostLiveClients:
		return fmt.Errorf("--clients is %d, but must be from 1 to %d", o.load.Clients, mostLiveClients)
	case flatOut && o.duration > longestFlatOut:
		return fmt.Errorf("--duration is %v, but without --rate must be at most %v", o.duration, longestFlatOut)
	case !flatOut && (o.load.Rate < 1 || o.load.Rate > mostLiveRate):
		return fmt.Errorf("--rate is %d, but must be from 1 to %d", o.load.Rate, mostLiveRate)
	case float64(o.load.Rate)*o.duration.Seconds() > float64(mostRequests):
		return fmt.Errorf("--rate %d for %v is over the %d requests that one run can check: lower it, or --duration",
			o.load.Rate, o.duration, mostRequests)
	case o.page != "":
		return cli.CheckPageName("--report", o.page)
	}
	return nil
}

// runOnCluster runs on servers that the user has.
func (o *liveOptions) runOnCluster(command *cobra.Command, w workloads.Live, addrs []string, mostRequests int) error {
	schedule := &commandNemesis{}
	if command.Flags().Changed("nemesis") {
		if err := schedule.load(o.nemesis); err != nil {
			return fmt.Errorf("--nemesis: %w", err)
		}
	}
	round := schedule.round()
	if !command.Flags().Changed("duration") {
		o.duration = max(o.duration, 2*round)
	}
	if err := o.validate(false, mostRequests); err != nil {
		return err
	}
	if o.duration < round {
		return fmt.Errorf("--duration is %v, but one round of the faults takes %v", o.duration, round)
	}
	if err := reach(command.Context(), addrs); err != nil {
		return err
	}
	run, err := o.newRun(command)
	if err != nil {
		return err
	}
	schedule.dir = run.dir
	run.workload, run.nemesis = w, schedule.run
	err = run.play(command.Context())
	return run.conclude(command, err, run.cleanUp())
}
