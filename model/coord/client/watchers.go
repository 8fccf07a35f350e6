package client

import (
	"maps"
	"math/bits"
	"slices"

	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/sim/env"
)

// restoreBatchBytes keeps each setWatches well under a server's request limit.
const restoreBatchBytes = 128 << 10

// watcher is one watch on a path, as the server knows that path.
type watcher struct {
	kind    proto.WatchKinds
	onEvent func(proto.Event)
}

func (c *Client) updateWatchers(k *call, code proto.Code) {
	r := &k.request
	kind := r.WatchLeft(code)
	if kind != 0 && k.onEvent != nil {
		c.watchers[r.Path] = append(c.watchers[r.Path], watcher{kind, k.onEvent})
	} else if r.Op == proto.OpRemoveWatches && code == proto.OK {
		c.removeWatchers(r.Path, r.Selector.Selected())
	}
}

func (c *Client) removeWatchers(path string, kinds proto.WatchKinds) {
	kept := slices.DeleteFunc(c.watchers[path], func(w watcher) bool { return w.kind&kinds != 0 })
	if len(kept) > 0 {
		c.watchers[path] = kept
	} else {
		delete(c.watchers, path)
	}
}

func (c *Client) dispatch(event proto.Event) {
	var fired []watcher
	event.VisitTriggered(func(path string, kinds proto.WatchKinds) {
		for _, w := range c.watchers[path] {
			if w.kind&kinds != 0 {
				fired = append(fired, w)
			}
		}
		c.removeWatchers(path, kinds&proto.OneShotWatches)
	})
	event.Path = c.withoutChroot(event.Path)
	if c.config.OnEvent != nil {
		c.config.OnEvent(event)
	}
	for _, w := range fired {
		w.onEvent(event)
	}
}

func (c *Client) dismissWatchers() {
	watchers := c.watchers
	c.watchers = map[string][]watcher{}
	for _, path := range slices.Sorted(maps.Keys(watchers)) {
		for _, w := range watchers[path] {
			w.onEvent(proto.Event{Type: proto.EventSessionEnded, Path: c.withoutChroot(path)})
		}
	}
}

// restoreWatches sends every watch to a new server, in batches.
func (c *Client) restoreWatches() {
	paths := slices.Sorted(maps.Keys(c.watchers))
	for len(paths) > 0 {
		request := proto.Request{Op: proto.OpSetWatches, Watches: &proto.Watches{Since: c.handshake.LastZxid}}
		size := 0
		for len(paths) > 0 && size < restoreBatchBytes {
			size += c.listWatches(&request, paths[0])
			paths = paths[1:]
		}
		c.write(proto.XidSetWatches, &request)
	}
}

// listWatches adds a path to the request once for each kind of watch on it, and returns the bytes added.
func (c *Client) listWatches(request *proto.Request, path string) (size int) {
	const lengthPrefix = 4
	env.Assert(c.env, len(c.watchers[path]) > 0, "keeps a path on which no watch is left")
	var listed proto.WatchKinds
	for _, w := range c.watchers[path] {
		if listed&w.kind != 0 {
			continue
		}
		listed |= w.kind
		list := bits.TrailingZeros8(uint8(w.kind))
		request.Watches.Paths[list] = append(request.Watches.Paths[list], path)
		size += lengthPrefix + len(path)
	}
	if listed&^proto.OneShotWatches != 0 {
		request.Op = proto.OpSetWatches2
	}
	return size
}
