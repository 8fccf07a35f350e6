package tree

import "github.com/tidwall/btree"

// children has a node's children by name. The zero value has none, and takes one word, since most nodes are leaves.
type children struct{ byName *btree.Map[string, *node] }

func (c children) len() int {
	if c.byName == nil {
		return 0
	}
	return c.byName.Len()
}

func (c *children) add(child *node) {
	if c.byName == nil {
		c.byName = &btree.Map[string, *node]{}
	}
	c.byName.Set(child.name, child)
}

func (c children) remove(child *node) { c.byName.Delete(child.name) }

// all yields them in order of name.
func (c children) all(yield func(name string, child *node) bool) {
	if c.byName != nil {
		c.byName.Scan(yield)
	}
}

func (c children) names() []string {
	if c.byName == nil {
		return []string{}
	}
	return c.byName.Keys()
}
