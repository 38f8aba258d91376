package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/internal/advice"
)

// nodeCopies gathers --add-nodes, --like and --domain. The nth count goes with the nth
// node, and a domain with the pair that it follows.
type nodeCopies struct {
	all           []advice.NodeCopies
	counts, likes int
}

func (c *nodeCopies) addFlags(flags *pflag.FlagSet) {
	flags.Func("add-nodes", "Add this `number` of copies of the node that --like names. The pair may be repeated.", c.setCount)
	flags.Func("like", "The `node` that --add-nodes copies.", c.setLike)
	flags.Func("domain", "Put the nodes that were just added in this domain of the network, given as `LABEL=VALUE`. May be repeated.", c.setDomain)
}

func (c *nodeCopies) at(i int) *advice.NodeCopies {
	if i == len(c.all) {
		c.all = append(c.all, advice.NodeCopies{})
	}
	return &c.all[i]
}

func (c *nodeCopies) setCount(value string) (err error) {
	if c.at(c.counts).Count, err = strconv.Atoi(value); err != nil {
		return errors.New("must be a whole number")
	}
	c.counts++
	return nil
}

func (c *nodeCopies) setLike(value string) error {
	c.at(c.likes).Like = value
	c.likes++
	return nil
}

func (c *nodeCopies) setDomain(value string) error {
	copies := c.at(max(len(c.all)-1, 0))
	for pair := range strings.SplitSeq(value, ",") {
		key, name, found := strings.Cut(pair, "=")
		if !found {
			return errors.New("must be LABEL=VALUE")
		}
		copies.Domain = labels.Merge(copies.Domain, labels.Set{key: name})
	}
	return nil
}

func (c *nodeCopies) check() error {
	switch {
	case c.counts != c.likes:
		return fmt.Errorf("--add-nodes and --like go in pairs, but there are %d of the first and %d of the second", c.counts, c.likes)
	case len(c.all) > c.likes:
		return errors.New("--domain says where added nodes go, so it needs --add-nodes and --like")
	}
	return nil
}
