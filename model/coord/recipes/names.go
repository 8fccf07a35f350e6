package recipes

import (
	"errors"

	"github.com/squall/squall/model/coord/metastore"
	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/sim/env"
)

// Errors of the name service.
var (
	ErrTaken   = errors.New("the name is taken")
	ErrUnbound = errors.New("the name is not bound")
)

// Bind gives a name a value, unless it has another. The value should be the caller's own, such as its address.
func (c *Client) Bind(t env.Task, path, value string) error {
	defer c.keepSession()()
	if err := c.store.Create(t, path, []byte(value)); !errors.Is(err, proto.NodeExists) {
		return err
	}
	return ErrTaken
}

// Resolve returns a name's present value.
func (c *Client) Resolve(t env.Task, path string) (string, error) {
	value, _, err := c.store.Get(t, path)
	if errors.Is(err, proto.NoNode) {
		err = ErrUnbound
	}
	return string(value), err
}

// Unbind frees a name if it has the value. Only the one who bound it may call this.
func (c *Client) Unbind(t env.Task, path, value string) error {
	defer c.keepSession()()
	for {
		// Repeating a delete blindly could free the name from its next owner.
		if bound, err := c.Resolve(t, path); errors.Is(err, ErrUnbound) || err == nil && bound != value {
			return nil
		} else if err != nil {
			return err
		}
		if code := c.Session().Call(t, proto.Delete(path, proto.AnyVersion)).Code; !metastore.Indefinite(code) {
			return code.Err()
		}
	}
}

// SetConfig publishes a value. If others publish at the same time, one of the values stays.
func (c *Client) SetConfig(t env.Task, path, value string) error {
	for {
		_, version, err := c.store.Get(t, path)
		if errors.Is(err, proto.NoNode) {
			if err = c.store.Create(t, path, []byte(value)); errors.Is(err, proto.NodeExists) {
				return nil
			}
			return err
		} else if err != nil {
			return err
		}
		// A conditional write cannot land twice, or late. If it lost the race, it counts as overwritten.
		if err = c.store.Swap(t, path, []byte(value), version); !errors.Is(err, proto.NoNode) {
			return without(err, proto.BadVersion)
		}
	}
}

// WatchConfig calls onValue with the present value, "" if there is none, and with
// later ones until stopped. It may skip a value, but never goes back to an older one.
func (c *Client) WatchConfig(path string, onValue func(string)) (stop func()) {
	return c.follow(proto.GetData(path), func(r proto.Response) { onValue(string(r.Data)) })
}
