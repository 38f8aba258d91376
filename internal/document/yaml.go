package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// wholeListBytes is the size up to which a List is parsed in one piece. The parser
// needs some fifty times a document's size in memory, and uses one processor.
const wholeListBytes = 1 << 20

func parseYAML(name string, data []byte) ([]Document, error) {
	var all batch
	if len(data) > wholeListBytes {
		var items []listItem
		items, data = cutItems(data)
		all.add(inParallel(len(items), func(i int) ([]Document, error) {
			return items[i].parse(Source{File: name, Document: 1, Line: items[i].line, Item: i + 1})
		}))
	}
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
			all.add(parseNode(source, root))
		}
	}
}

// listItem is the text of one item of a List, from its dash on.
type listItem struct {
	text []byte
	line int
}

// cutItems takes the items out of a List that is laid out as kubectl prints it.
// They leave blank lines, so that the rest keeps its line numbers.
func cutItems(data []byte) (items []listItem, rest []byte) {
	header := []string{"apiVersion: v1", "items:"}
	number, offset, first := 0, 0, 0
	for line := range bytes.Lines(data) {
		text := bytes.TrimRight(line, "\r\n")
		if number < len(header) {
			if string(text) != header[number] {
				return nil, data
			}
			first += len(line)
		} else if bytes.HasPrefix(text, []byte("- ")) {
			items = append(items, listItem{text: data[offset : offset+len(line)], line: number + 1})
		} else if len(items) > 0 && (len(text) == 0 || text[0] == ' ' || text[0] == '#') {
			last := &items[len(items)-1]
			last.text = last.text[:len(last.text)+len(line)]
		} else {
			break
		}
		number, offset = number+1, offset+len(line)
	}
	return items, slices.Concat(data[:first], bytes.Repeat([]byte("\n"), max(number-len(header), 0)), data[offset:])
}

func (item listItem) parse(source Source) ([]Document, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(item.text, &document); err != nil {
		return nil, fmt.Errorf("%s, counting lines from there: %w", source, err)
	}
	return parseNode(source, document.Content[0].Content[0])
}

func parseNode(source Source, root *yaml.Node) ([]Document, error) {
	data, err := toJSON(root)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return open(data).flatten(source, metav1.TypeMeta{})
}

func toJSON(root *yaml.Node) ([]byte, error) {
	keepAsText(root)
	var value any
	if err := root.Decode(&value); err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

// keepAsText retags what YAML has types for and JSON does not: dates, and keys such as 8080.
func keepAsText(node *yaml.Node) {
	for i, child := range node.Content {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		if child.Kind == yaml.ScalarNode && (child.Tag == "!!timestamp" || isKey && child.Tag != "!!merge") {
			child.Tag = "!!str"
		}
		keepAsText(child)
	}
}
