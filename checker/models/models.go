// Package models checks Jepsen-style histories against the usual specifications.
//
// Where values are unique a model decides without searching. Elsewhere it
// searches within a budget. docs/check.md has the method.
// [Register] adds a model of your own.
package models

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/squall/squall/checker"
	"github.com/squall/squall/checker/history"
)

// Model is a specification that a history can be held to.
type Model struct {
	// Name is what `check --model` and Trial.Record call the model.
	Name string
	// Description completes "The history is that of ...", and lists the operations.
	Description string
	// Takes lists the options that Decide heeds, besides the budget. [Model.Check] refuses the others.
	Takes []Option
	// Decide judges operations, which are in the order invoked and must not be changed. It returns an
	// error, best made with [history.Errorf], for one that it cannot read. Callers use [Model.Check].
	Decide func(ops []*history.Op, options Options) (checker.Result, error)
}

var registry struct {
	sync.Mutex
	added []Model
}

// Register adds a model to those that [Find] finds, and so to Trial.Record, World.History and the
// `check` and `list models` commands of a program that calls squall.Main. Call it from an init
// function. It panics if the name is taken, or the model has no name or no Decide.
func Register(m Model) {
	registry.Lock()
	defer registry.Unlock()
	if m.Name == "" || m.Decide == nil {
		panic("models: a model needs a Name and a Decide function")
	}
	sameName := func(other Model) bool { return other.Name == m.Name }
	if slices.ContainsFunc(slices.Concat(builtin(), registry.added), sameName) {
		panic(fmt.Sprintf("models: there is already a model named %q", m.Name))
	}
	registry.added = append(registry.added, m)
}

// All lists the built-in models, and then those that were registered.
func All() []Model {
	registry.Lock()
	defer registry.Unlock()
	return slices.Concat(builtin(), registry.added)
}

// Names lists the names of [All].
func Names() []string {
	var names []string
	for _, m := range All() {
		names = append(names, m.Name)
	}
	return names
}

// Find looks a model up by name.
func Find(name string) (Model, error) {
	for _, m := range All() {
		if m.Name == name {
			return m, nil
		}
	}
	return Model{}, fmt.Errorf("no model is named %q; there are %s", name, strings.Join(Names(), ", "))
}

// Check decides a history, whose operations are in the order invoked. A history in which nothing
// succeeded is Unknown. It is an error if the model cannot read an operation or has no use for an option.
func (m Model) Check(ops []*history.Op, options Options) (checker.Result, error) {
	if err := m.Accepts(options); err != nil {
		return checker.Result{}, err
	}
	result, err := m.Decide(ops, options.withDefaults())
	if err != nil {
		return checker.Result{}, err
	}
	if result.Verdict == checker.Invalid {
		result.Notes = append(result.Notes, doubts(ops)...)
	}
	return RequireSuccess(result, ops), nil
}
