package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// wholeBytes is the size up to which YAML is parsed in one piece. The parser needs
// some fifty times a document's size in memory, and uses one processor.
const wholeBytes = 1 << 20

func parseYAML(name string, data []byte) ([]Document, error) {
	var lists map[int][]item
	if len(data) > wholeBytes {
		lists, data = cutLists(data)
	}
	var all batch
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for number := 1; ; number++ {
		source := Source{File: name, Document: number}
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			if !errors.Is(err, io.EOF) {
				all.add(nil, fmt.Errorf("%s: %w", source, err))
			}
			return all.result()
		}
		if root := document.Content[0]; root.ShortTag() != "!!null" {
			source.Line = root.Line
			all.add(parseRoot(source, root, lists))
		}
	}
}

func parseRoot(source Source, root *yaml.Node, lists map[int][]item) ([]Document, error) {
	data, err := toJSON(root)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	o := open(data)
	for i := 0; i+1 < len(root.Content); i += 2 {
		switch key, value := root.Content[i], root.Content[i+1]; {
		case key.Value != "items":
		case lists[key.Line] != nil:
			o.items = lists[key.Line]
		case len(value.Content) == len(o.items):
			for n, node := range value.Content {
				o.items[n].line = node.Line
			}
		}
	}
	return o.flatten(source, enclosure{})
}

// cutLists takes the items out of Lists in block style, and returns them by the line
// of their key. They leave blank lines, so that the rest keeps its line numbers.
// YAML libraries stream documents but not the items of one, and kubectl prints a whole
// cluster as one document.
func cutLists(data []byte) (lists map[int][]item, rest []byte) {
	lists = map[int][]item{}
	var number, offset, keyLine, dashColumn int
	for line := range bytes.Lines(data) {
		number, offset = number+1, offset+len(line)
		text := bytes.TrimSpace(line)
		column, items := len(line)-len(bytes.TrimLeft(line, " ")), lists[keyLine]
		isBlank := len(text) == 0 || text[0] == '#'
		isDash := string(text) == "-" || bytes.HasPrefix(text, []byte("- "))
		switch {
		case keyLine > 0 && isDash && (items == nil || column == dashColumn):
			lists[keyLine], dashColumn = append(items, item{yaml: data[offset-len(line) : offset], line: number}), column
			rest = append(rest, '\n')
		case items != nil && (isBlank || column > dashColumn):
			last := &items[len(items)-1]
			last.yaml, rest = last.yaml[:len(last.yaml)+len(line)], append(rest, '\n')
		default:
			if rest = append(rest, line...); column == 0 && string(text) == "items:" {
				keyLine = number
			} else if !isBlank {
				keyLine = 0
			}
		}
	}
	return lists, rest
}

// itemToJSON reads the text of one item, from its dash on.
func itemToJSON(text []byte) ([]byte, error) {
	var entries []yaml.Node
	if err := yaml.Unmarshal(text, &entries); err != nil {
		return nil, err
	}
	if len(entries) != 1 {
		return nil, errors.New("its lines end in different ways")
	}
	return toJSON(&entries[0])
}

func toJSON(root *yaml.Node) ([]byte, error) {
	retag(root)
	var value any
	if err := root.Decode(&value); err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

// retag reads scalars as kubectl does. JSON has no dates and no keys such as 8080,
// and a bare yes or off is a boolean.
func retag(node *yaml.Node) {
	for i, child := range node.Content {
		switch isKey := node.Kind == yaml.MappingNode && i%2 == 0; {
		case child.Kind != yaml.ScalarNode:
			retag(child)
		case child.Tag == "!!timestamp" || isKey && child.Tag != "!!merge":
			child.Tag = "!!str"
		case child.Style == 0:
			if value, isBoolean := oldBoolean(child.Value); isBoolean {
				child.Tag, child.Value = "!!bool", strconv.FormatBool(value)
			}
		}
	}
}

func oldBoolean(word string) (value, isBoolean bool) {
	switch word {
	case "yes", "Yes", "YES", "on", "On", "ON":
		return true, true
	case "no", "No", "NO", "off", "Off", "OFF":
		return false, true
	}
	return false, false
}
