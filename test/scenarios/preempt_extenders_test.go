package scenarios

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
)

const fpga = "example.com/fpga"

// fpgaExtender refuses the node "broken" for good, and any node with a pod named "user".
type fpgaExtender struct {
	cluster *Cluster
	// victims, if set, is its answer to a proposal of victims on a node.
	victims func(node string, proposed []string) []string
}

func (e *fpgaExtender) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var args struct {
		NodeNames             []string
		NodeNameToMetaVictims map[string]*extenderv1.MetaVictims
	}
	if err := json.NewDecoder(r.Body).Decode(&args); err != nil || r.URL.Path == "/down" {
		http.Error(w, "down", http.StatusInternalServerError)
		return
	}
	pods := All[*corev1.Pod](e.cluster)
	if r.URL.Path == "/filter" {
		result := extenderv1.ExtenderFilterResult{}
		if slices.Contains(args.NodeNames, "broken") {
			result.FailedAndUnresolvableNodes = extenderv1.FailedNodesMap{"broken": "no driver"}
		}
		result.NodeNames = new(slices.DeleteFunc(args.NodeNames, func(node string) bool {
			return node == "broken" || slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Name == "user" && pod.Spec.NodeName == node })
		}))
		_ = json.NewEncoder(w).Encode(result)
		return
	}
	for node, victims := range args.NodeNameToMetaVictims {
		var names []string
		for _, pod := range pods {
			if slices.ContainsFunc(victims.Pods, func(victim *extenderv1.MetaPod) bool { return victim.UID == string(pod.UID) }) {
				names = append(names, pod.Name)
			}
		}
		names, victims.Pods = e.victims(node, names), nil
		for _, pod := range pods {
			if slices.Contains(names, pod.Name) {
				victims.Pods = append(victims.Pods, &extenderv1.MetaPod{UID: string(pod.UID)})
			}
		}
	}
	_ = json.NewEncoder(w).Encode(extenderv1.ExtenderPreemptionResult{NodeNameToMetaVictims: args.NodeNameToMetaVictims})
}

func TestPreemptionWithAnExtender(t *testing.T) {
	const (
		counted   = "managedResources: [{name: " + fpga + "}]"
		uncounted = "managedResources: [{name: " + fpga + ", ignoredByScheduler: true}]"
		one, two  = "cpu=1," + fpga + "=1", "cpu=2," + fpga + "=2"
	)
	node := func(name string) Object { return Node(name, two) }
	user := func(requests string) PodBuilder { return Pod("user", requests).On("n").Priority(2) }
	agrees := func(_ string, proposed []string) []string { return proposed }
	wantsUser := func(string, []string) []string { return []string{"user"} }

	for name, tc := range map[string]struct {
		config  string
		victims func(string, []string) []string
		objects []Object
		members int
		evicted string
	}{
		"one that only filters":          {config: counted, objects: []Object{user(two)}, evicted: "user"},
		"a gang, for one victim":         {config: counted, objects: []Object{user(two)}, members: 2, evicted: "user"},
		"not where it can never help":    {config: counted, objects: []Object{user(two), node("broken"), Pod("cheap", two).On("broken")}, evicted: "user"},
		"not pods that it does not know": {config: counted, objects: []Object{user(fpga + "=1").Priority(99), Pod("cheap", "cpu=2").On("n")}},
		"it agrees":                      {config: "preemptVerb: preempt," + counted, victims: agrees, objects: []Object{user(two)}, evicted: "user"},
		"it rules out the cheapest node": {
			config: "preemptVerb: preempt," + counted, objects: []Object{user(two), node("other"), Pod("cheap", two).On("other")}, evicted: "user",
			victims: func(node string, proposed []string) []string {
				return slices.DeleteFunc(proposed, func(string) bool { return node == "other" })
			},
		},
		"it names another victim": {
			config: "preemptVerb: preempt," + counted, victims: wantsUser, objects: []Object{user(one), Pod("cheap", one).On("n")}, evicted: "user",
		},
		"who is too small": {
			config: "preemptVerb: preempt," + counted, victims: wantsUser, objects: []Object{user(fpga + "=1"), Pod("cheap", "cpu=2").On("n")},
		},
		"it alone counts the resource": {config: "preemptVerb: preempt," + uncounted, victims: wantsUser, objects: []Object{user(one)}, evicted: "user"},
		"it names a protected pod": {
			config: "preemptVerb: preempt," + uncounted, victims: wantsUser,
			objects: []Object{user(one).Label(keys.LabelDisablePreemptible, "true"), Pod("cheap", "cpu=1").On("n")},
		},
		"it fails":                   {config: "preemptVerb: down," + counted, objects: []Object{user(two)}},
		"it fails, and is ignorable": {config: "preemptVerb: down, ignorable: true," + counted, objects: []Object{user(two)}, evicted: "user"},
	} {
		t.Run(name, func(t *testing.T) {
			extender := &fpgaExtender{victims: tc.victims}
			server := httptest.NewServer(extender)
			defer server.Close()
			c := New(t, Options{Config: fmt.Sprintf(`
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles: [{schedulerName: berth, plugins: {multiPoint: {enabled: [{name: Coscheduling}]}}}]
extenders: [{urlPrefix: %q, filterVerb: filter, nodeCacheCapable: true, %s}]`, server.URL, tc.config)}, append(tc.objects, node("n"))...)
			extender.cluster, c.VictimsLinger = c, true
			for i := range tc.members {
				c.Apply(Pod(fmt.Sprint("urgent-", i), one).Priority(10).InGang("urgent", tc.members))
			}
			if tc.members == 0 {
				c.Apply(Pod("urgent-0", one).Priority(10))
			}
			c.Settle()
			finishEvictions(c)
			c.Settle()
			expectEvicted(t, c, tc.evicted)
			if started := c.Placements()["urgent-0"] != ""; started != (tc.evicted != "") {
				t.Errorf("started is %t: %v", started, c.Waits())
			}
		})
	}
}
