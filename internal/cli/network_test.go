package cli_test

import (
	"fmt"
	"strings"
	"testing"
)

// racksOfTwo has racks r1 and r2 of two nodes in zone a, and r3 of one in zone b. A gang of
// three waits for a rack.
func racksOfTwo(annotation string) string {
	var documents []string
	for i, at := range [][2]string{{"a", "r1"}, {"a", "r1"}, {"a", "r2"}, {"a", "r2"}, {"b", "r3"}} {
		documents = append(documents, fmt.Sprintf(`{apiVersion: v1, kind: Node, status: {allocatable: {cpu: 4, pods: 9}},
			metadata: {name: n%d, labels: {zone: %s, rack: %s}}}`, i, at[0], at[1]))
	}
	for i := range 3 {
		documents = append(documents, fmt.Sprintf(`{apiVersion: v1, kind: Pod, spec: {schedulerName: berth, containers: [{name: main, resources: {requests: {cpu: 4}}}]},
			metadata: {name: w-%d, annotations: {gang.scheduling.koordinator.sh/name: w, gang.scheduling.koordinator.sh/min-available: "3", %s}}}`, i, annotation))
	}
	return strings.Join(append(documents, `{apiVersion: scheduling.koordinator.sh/v1alpha1, kind: ClusterNetworkTopology, metadata: {name: default},
		spec: {networkTopologySpec: [{topologyLayer: Zone, labelKey: [zone]}, {topologyLayer: Rack, parentTopologyLayer: Zone, labelKey: [rack]},
			{topologyLayer: NodeTopologyLayer, parentTopologyLayer: Rack}]}}`), "\n---\n")
}

func TestAnswersAboutDomains(t *testing.T) {
	const rack = "berth.dev/required-domain: rack"
	for _, tc := range []struct {
		line, annotation string
		status           int
		want             []string
	}{
		{line: "explain w-0", annotation: rack, want: []string{
			`Only 2 of 3 required members of gang "default/w" fit: 3 members must be in one domain of rack; the nearest, r1, has room for 2`,
			"DOMAIN ROOM FOR SHORT\n r1 2 of 3 4 cpu\n r2 2 of 3 4 cpu\n r3 1 of 3 8 cpu\n", "Add 1 node like n0 to r1.",
		}},
		{line: "explain w-0 -o json", annotation: "kueue.x-k8s.io/podset-required-topology: rack", want: []string{`"level": "rack"`, `"fit": 2`}},
		{line: "what-if --add-nodes 1 --like n4", annotation: rack, status: 3, want: []string{"would wait"}},
		{line: "what-if --add-nodes 1 --like n4 --domain rack=r2", annotation: rack, want: []string{"on n2, n3, n4-new-1"}},
		{line: "what-if --add-nodes 3 --like n0 --domain rack=r9", annotation: rack, want: []string{"on n0-new-1, n0-new-2, n0-new-3"}},
		{line: "what-if --add-nodes 1 --like n0 --domain rack=no/such", annotation: rack, status: 1, want: []string{`domain: Invalid value: "no/such"`}},
		{line: "what-if --remove-node n0 --domain rack=r1", annotation: rack, status: 1, want: []string{"needs --add-nodes"}},
		{line: "check", annotation: rack, want: []string{"All are valid"}},
		{line: "check", annotation: "berth.dev/preferred-domain: rakc", want: []string{"a domain of rakc, and no node is in one"}},
		{line: "check", annotation: `gang.scheduling.koordinator.sh/network-topology-spec: '{"gatherStrategy":[{"layer":"Row","strategy":"MustGather"}]}'`,
			status: 3, want: []string{"Blocking", "has only Zone, Rack, NodeTopologyLayer"}},
	} {
		t.Run(tc.line, func(t *testing.T) {
			// A snapshot must keep all that the answer depends on.
			saved, _ := run(t, racksOfTwo(tc.annotation), "berth --snapshot - snapshot")
			out, status := run(t, saved[max(strings.Index(saved, "{"), 0):], "berth --snapshot - "+tc.line)
			for _, want := range tc.want {
				if !strings.Contains(out, want) || status != tc.status {
					t.Fatalf("want status %d and %q, but got %d and:\n%s", tc.status, want, status, out)
				}
			}
		})
	}
}
