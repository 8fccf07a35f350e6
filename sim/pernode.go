package sim

// PerNode has a value for each node of one world, which is the zero value until it is set.
// It is for what is asked at every signal, where a map would cost more than the answer.
type PerNode[T any] struct{ values []T }

// Get gives a node's value.
func (p *PerNode[T]) Get(n *Node) (value T) {
	if n.index < len(p.values) {
		value = p.values[n.index]
	}
	return value
}

// Set replaces a node's value.
func (p *PerNode[T]) Set(n *Node, value T) {
	if missing := n.index + 1 - len(p.values); missing > 0 {
		p.values = append(p.values, make([]T, missing)...)
	}
	p.values[n.index] = value
}
