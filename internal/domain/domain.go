// Package domain divides nodes by their topology labels, and a job's members by
// the domains that they must share.
package domain

import (
	"strconv"
	"strings"

	"github.com/berth/berth/internal/ledger"
)

// Path identifies a domain by all the labels that lead to it, so that racks of one
// name in two zones are two racks. The whole cluster has the empty path.
type Path string

// Domain is the nodes that agree on some labels.
type Domain struct {
	Path  Path
	Nodes []*ledger.Node
}

// Split returns the domains inside d whose nodes agree on all the keys, in the order of
// their first nodes. A node that lacks one of the labels is in none.
func (d Domain) Split(keys []string) []Domain {
	var children []Domain
	at := map[Path]int{}
	for _, node := range d.Nodes {
		path, labelled := d.pathOf(node, keys)
		if !labelled {
			continue
		}
		i, known := at[path]
		if !known {
			i, at[path], children = len(children), len(children), append(children, Domain{Path: path})
		}
		children[i].Nodes = append(children[i].Nodes, node)
	}
	return children
}

func (d Domain) pathOf(node *ledger.Node, keys []string) (Path, bool) {
	var path strings.Builder
	path.WriteString(string(d.Path))
	for _, key := range keys {
		value, labelled := node.Facts.Object.Labels[key]
		if !labelled {
			return "", false
		}
		path.WriteString("/" + key + "=" + strconv.Quote(value))
	}
	return Path(path.String()), true
}
