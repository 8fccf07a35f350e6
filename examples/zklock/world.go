package zklock

import (
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/squall/squall/sim/native"
)

// fakeDatabase is a local variable of the world, so every node sees it and no fault touches it.
type fakeDatabase struct {
	newestToken int64
	invoices    []int
}

func (db *fakeDatabase) admit(token int64) error {
	db.newestToken = max(db.newestToken, token)
	if token < db.newestToken {
		return errors.New("stale token")
	}
	return nil
}

func (db *fakeDatabase) NextNumber(token int64) (int, error) {
	return len(db.invoices) + 1, db.admit(token)
}

func (db *fakeDatabase) Insert(token int64, number int) error {
	err := db.admit(token)
	if err == nil {
		db.invoices = append(db.invoices, number)
	}
	return err
}

// World is three replicas of the service, on Squall's coordination service.
func World(fencing bool) func(*native.World) {
	return func(w *native.World) {
		zooKeeper, db := w.ZooKeeper(), &fakeDatabase{}
		w.Servers("billing", 3, func(*native.Node) { log.Fatal(Run(zooKeeper.Servers, db, fencing)) })
		w.Check("unique-invoices", func() error {
			for i, number := range db.invoices {
				if slices.Contains(db.invoices[:i], number) {
					return fmt.Errorf("invoice %d was written twice", number)
				}
			}
			return nil
		})
		// Once the faults relent, billing must go on.
		w.Client("auditor", native.Client{Finish: func(*native.Node) {
			for before := len(db.invoices); len(db.invoices) < before+3; {
				time.Sleep(100 * time.Millisecond)
			}
		}})
	}
}
