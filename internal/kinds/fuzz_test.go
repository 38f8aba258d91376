package kinds

import (
	"encoding/json"
	"slices"
	"testing"

	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/berth/berth/internal/model"
)

// FuzzObject reads a document as every kind in every version, as the watches do. So it
// reaches the parsers of all typed fields.
func FuzzObject(f *testing.F) {
	for _, rest := range []string{
		`"spec":{"minMember":"two","minResources":{"cpu":"1e999999999"},"networkTopology":{"mode":"hard","highestTierAllowed":2},"subGroupPolicy":[{"name":"a","subGroupSize":2}]}`,
		`"spec":{"min":{"cpu":1},"max":{"cpu":"x"},"quotaName":"q","resourceRatio":"0.5","nodeSelector":{"matchLabels":{"a":"b"}}}`,
		`"spec":{"ttl":"1h","owners":[{"labelSelector":{}}],"template":{"spec":{"containers":[{"resources":{"requests":{"cpu":1}}},7]}}}`,
		`"spec":{"tier":1,"members":[{"type":"Node","selector":{"regexMatch":{"pattern":"^a"}}},{"type":"HyperNode","selector":{"exactMatch":{"name":"a"}}}]}`,
		`"spec":{"networkTopologySpec":[{"topologyLayer":"Rack","labelKey":["rack"]},{"topologyLayer":"NodeTopologyLayer","parentTopologyLayer":"Rack"}]}`,
		`"spec":{"parallelism":2,"activeDeadlineSeconds":9,"replicatedJobs":[{"name":"a","replicas":2}],"leaderWorkerTemplate":{"size":2}},"status":{"startTime":"2030-01-01T00:00:00Z"}`,
		`"spec":{"schedulingPolicy":{"gang":{"minCount":2,"minGroupCount":1}},"disruptionMode":"PodGroup","schedulingConstraints":{"topology":[{"key":"rack"}]}}`,
		`"spec":{"selector":{"matchExpressions":[{"key":"a","operator":"In"}]},"devices":[{"type":"gpu","minor":0,"health":true}]},"status":{"disruptionsAllowed":-1}`,
		`"zones":[{"name":"node-0","type":"Node","resources":[{"name":"cpu","allocatable":"4"}]}],"topologyPolicies":["None"]`,
	} {
		f.Add([]byte(`{"metadata":{"name":"a","namespace":"b"},` + rest + `}`))
	}
	settings := model.DefaultSettings("berth")
	env := Env{Settings: &settings, ClassNamed: func(string) *schedulingv1.PriorityClass { return nil }}
	parsed := slices.DeleteFunc(All(), func(kind *Kind) bool { return kind.Parse == nil })
	f.Fuzz(func(t *testing.T, document []byte) {
		if !json.Valid(document) {
			return
		}
		for _, kind := range parsed {
			for _, version := range kind.Versions() {
				decoded := kind.DecodeParts(document, version)
				if changes := kind.Parse(env, decoded); changes.Seen == nil || changes.Gone == nil {
					t.Errorf("as a %s it gives %+v", kind.Name, changes)
				}
				if _, _, err := kind.Decode(document, version); err == nil && len(decoded.Unread) > 0 {
					t.Errorf("a file may hold this %s, of which a watch cannot read %v", kind.Name, decoded.Unread)
				}
			}
		}
	})
}
