package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/squall/squall/internal/cli"
)

// parseConnectString reads servers as ZooKeeper's own clients do.
func parseConnectString(text string) (addrs []string, parent string, err error) {
	hosts, parent, _ := strings.Cut(text, "/")
	addrs, err = parseHosts(hosts, "2181")
	if strings.HasPrefix(parent, "/") {
		err = fmt.Errorf("%q is not HOST:PORT,...[/PATH]", text)
	}
	return addrs, path.Join("/", parent), err
}

func parseHosts(list, defaultPort string) (addrs []string, err error) {
	for entry := range strings.SplitSeq(list, ",") {
		entry = strings.TrimSpace(entry)
		parsed, err := url.Parse("//" + entry)
		isBareIPv6 := strings.Count(entry, ":") > 1 && !strings.HasPrefix(entry, "[")
		if err != nil || parsed.Host != entry || parsed.Hostname() == "" || isBareIPv6 {
			return nil, fmt.Errorf("%q is not HOST:PORT", entry)
		}
		port := parsed.Port()
		if port == "" {
			port = defaultPort
		}
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return nil, fmt.Errorf("the port of %q is not from 1 to 65535", entry)
		}
		addrs = append(addrs, net.JoinHostPort(parsed.Hostname(), port))
	}
	return addrs, nil
}

// reach says which server cannot be connected to, in the system's words.
func reach(ctx context.Context, addrs []string) error {
	for _, addr := range addrs {
		socket, err := (&net.Dialer{Timeout: liveDialTimeout}).DialContext(ctx, "tcp", addr)
		if ctx.Err() != nil {
			return cli.HarnessFault(errInterrupted)
		}
		if err != nil {
			return fmt.Errorf("cannot reach %s: %w", addr, errors.Unwrap(err))
		}
		_ = socket.Close()
	}
	return nil
}
