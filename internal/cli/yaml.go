package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/squall/squall/internal/trace"
)

func readFile[T any](path string, parse func([]byte) (T, error)) (value T, err error) {
	content, err := trace.ReadText(path)
	if err != nil {
		return value, err
	}
	if value, err = parse(content); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return value, err
}

// ReadYAML reads a file as a scripted plan is read: it has one document, and no key that into lacks.
func ReadYAML[T any](path string, into *T) error {
	_, err := readFile(path, func(content []byte) (*T, error) { return into, decodeYAML(content, into) })
	return err
}

var unknownField = regexp.MustCompile(`field (\S+) not found in type \S+`)

// decodeYAML reads the one document of a file, and refuses keys that into does not have. An empty file leaves it alone.
func decodeYAML[T any](content []byte, into *T) error {
	const maxBytes = 4 << 20
	if len(content) > maxBytes {
		return fmt.Errorf("larger than the limit of %d MiB", maxBytes>>20)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	decoder.KnownFields(true)
	if err := decoder.Decode(into); err != nil && !errors.Is(err, io.EOF) {
		return errors.New(unknownField.ReplaceAllString(err.Error(), "unknown key $1"))
	}
	for {
		var next yaml.Node
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		} else if len(next.Content) > 0 && next.Content[0].Tag != "!!null" {
			return fmt.Errorf("line %d: a second document begins, and only one is read", next.Line)
		}
	}
}

// ReadSettings reads a YAML file of settings. Keys may be nested, or written with dots.
func ReadSettings(path string) (map[string]string, error) { return readFile(path, parseSettings) }

func parseSettings(content []byte) (map[string]string, error) {
	var document yaml.Node
	settings := map[string]string{}
	err := decodeYAML(content, &document)
	if err != nil || len(document.Content) == 0 || document.Content[0].Tag == "!!null" {
		return settings, err
	}
	return settings, flatten(document.Content[0], "", settings)
}

func flatten(node *yaml.Node, name string, into map[string]string) error {
	_, repeated := into[name]
	switch {
	case node.Kind == yaml.MappingNode:
		if len(node.Content) == 0 && strings.HasPrefix(name, limitsKey+".") {
			into[name] = "" // a figure without bounds, for takeLimits to refuse
		}
		for pair := range slices.Chunk(node.Content, 2) {
			if err := flatten(pair[1], strings.TrimPrefix(name+"."+pair[0].Value, "."), into); err != nil {
				return err
			}
		}
	case node.Kind != yaml.ScalarNode || name == "":
		return fmt.Errorf("line %d: expected KEY: VALUE, with one plain value", node.Line)
	case repeated:
		return fmt.Errorf("line %d: %s is set twice", node.Line, name)
	default:
		into[name] = node.Value
	}
	return nil
}
