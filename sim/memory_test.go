package sim_test

import (
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/require"

	"github.com/squall/squall/sim"
	"github.com/squall/squall/sim/env"
	"github.com/squall/squall/sim/rpc"
)

func TestTheWorldLetsGoOfADeadProcessesMemory(t *testing.T) {
	w := sim.New(sim.Config{Seed: 1})
	t.Cleanup(w.Close)
	server := w.AddNode("server", "rack")
	var state weak.Pointer[rpc.Transcript]
	server.Boot(func(e env.Env) {
		heard := &rpc.Transcript{}
		state = weak.Make(heard)
		require.NoError(t, e.Listen(":1", func(env.Conn) env.Receiver { return heard }))
	})
	boot(w, w.AddNode("client", "rack")).Dial("server:1", &rpc.Transcript{}).Write([]byte("hello"))
	w.RunFor(time.Second)
	runtime.GC()
	require.NotEmpty(t, state.Value().Text)

	server.PowerOff()
	runtime.GC()
	require.Nil(t, state.Value())
	runtime.KeepAlive(w)
}
