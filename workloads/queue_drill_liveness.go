package workloads

import (
	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/sim/env"
)

// require is for an answer that a fault can spoil. A drill that gets a wrong one is repeated after the faults.
func (d *drill) require(right bool, what string) {
	if !right && !d.disturbed {
		d.disturbed, d.missed = true, what
	}
}

// namesake asks for a name that a producer has on another connection. It must get that at once if the other answers no
// ping, and not otherwise.
func (d *drill) namesake() {
	const name = "namesake"
	holder := newDrill(d.topicExplorer, d.task, d.dice, d.patience)
	holder.topic = d.topic
	defer holder.hangUp()
	holder.connect()
	holder.openProducer(&protocol.Producer{Name: new(name)})
	d.disturbed = holder.disturbed
	if d.disturbed {
		return
	}
	d.connect()
	holder.deaf = d.oneIn(2)
	admitted := d.answer(d.askProducer(&protocol.Producer{Name: new(name)})).GetProducerSuccess() != nil
	if holder.deaf {
		d.require(admitted, "the name of a producer that answers no ping")
	} else {
		d.require(!admitted, "a refusal of a live producer's name")
	}
}

// quiet sends nothing of its own. The broker must ping it and keep it for as long as it answers, and then hang up.
func (d *drill) quiet() {
	keepAlive := d.cluster.Broker.KeepAlive
	if keepAlive > second/2 {
		return // the wait would cost too much
	}
	d.connect()
	env.Sleep(d.task, 3*keepAlive+poll)
	if d.disturbed {
		return
	}
	d.deaf = true
	d.arrived.WaitFor(d.task, 4*keepAlive, func() bool { return d.hungUp })
	d.disturbed = false
	d.require(d.hungUp, "the broker to hang up on a client that answers no ping")
}
