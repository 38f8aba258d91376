package scenarios

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

// evictionCase is a running cluster, the jobs that arrive in it, and what must
// come of them. Pods are given by workload, which is a name up to its first dash.
type evictionCase struct {
	options                   Options
	cluster, running, arrives []Object

	// evicted and started have one word for each pod or Reservation.
	evicted, started string
	// says, if set, is part of the message of the first of arrives.
	says string
}

// runEvictionCases requires the same outcome however the victims leave.
func runEvictionCases(t *testing.T, cases map[string]evictionCase, setUp ...func(*Cluster)) {
	t.Helper()
	for name, tc := range cases {
		for _, exit := range []struct {
			name          string
			slow, restart bool
		}{{name: "quick victims"}, {name: "slow victims", slow: true}, {name: "restart", slow: true, restart: true}} {
			if exit.slow && tc.evicted == "" {
				continue
			}
			t.Run(name+"/"+exit.name, func(t *testing.T) {
				c := New(t, tc.options, slices.Concat(tc.cluster, tc.running)...)
				c.Settle()
				before := c.Placements()
				c.VictimsLinger = exit.slow
				for _, step := range setUp {
					step(c)
				}

				c.Apply(tc.arrives...)
				c.Advance(30 * time.Second)
				if exit.restart {
					c.Restart()
				}
				c.Advance(20 * time.Second)
				finishEvictions(c)
				c.Advance(time.Minute)
				tc.check(t, c, before)
			})
		}
	}
}

func (tc evictionCase) check(t *testing.T, c *Cluster, before Placements) {
	t.Helper()
	expectEvicted(t, c, tc.evicted)
	started := c.Placements()
	maps.DeleteFunc(started, func(name, _ string) bool { return before[name] != "" })
	if !sameWorkloads(slices.Collect(maps.Keys(started)), tc.started) {
		t.Fatalf("started %v, want %q\nwaiting: %v", started, tc.started, c.Waits())
	}
	if got := c.Waits()[tc.arrives[0].GetName()].Message; !strings.Contains(got, tc.says) {
		t.Fatalf("the message is %q, want %q in it", got, tc.says)
	}
}

func sameWorkloads(names []string, want string) bool {
	got := make([]string, len(names))
	for i, name := range names {
		got[i], _, _ = strings.Cut(name, "-")
	}
	return slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(strings.FieldsSeq(want)))
}

// expectEvicted takes the workload of each pod that has been evicted so far.
func expectEvicted(t *testing.T, c *Cluster, want string) {
	t.Helper()
	if !sameWorkloads(c.Evicted, want) {
		t.Fatalf("evicted %v, want %q\nplaced: %v\nwaiting: %v", c.Evicted, want, c.Placements(), c.Waits())
	}
}

// expectRunning takes the workload of each pod and Reservation that has a node.
func expectRunning(t *testing.T, c *Cluster, want string) {
	t.Helper()
	c.Settle()
	if !sameWorkloads(slices.Collect(maps.Keys(c.Placements())), want) {
		t.Fatalf("placed %v, want %q\nevicted: %v\nwaiting: %v", c.Placements(), want, c.Evicted, c.Waits())
	}
}

func expectHeldOn(t *testing.T, c *Cluster, name, node string) {
	t.Helper()
	c.Settle()
	if got := model.HeldNode(Get[*corev1.Pod](c, name)); got != node {
		t.Fatalf("room is held for %s on %q, want %q: %v", name, got, node, c.Waits()[name])
	}
}

func expectNominated(t *testing.T, c *Cluster, name, node string) {
	t.Helper()
	c.Settle()
	if got := Get[*corev1.Pod](c, name).Status.NominatedNodeName; got != node {
		t.Fatalf("%s is nominated for %q, want %q: %v", name, got, node, c.Waits()[name])
	}
}

// recreateVictims plays a controller that replaces each victim at once.
func recreateVictims(c *Cluster) {
	c.OnEvicted = func(victim *corev1.Pod) {
		c.Apply(Pod(victim.Name+"-again", "").With(func(pod *corev1.Pod) {
			pod.Labels, pod.Annotations, pod.Spec = victim.Labels, victim.Annotations, victim.Spec
		}).On(""))
	}
}

// finishEvictions plays the kubelets of victims that linger.
func finishEvictions(c *Cluster) {
	for _, name := range c.Evicted {
		c.Delete(Pod(name, ""))
	}
}

// copiesOf returns the pods name-0, name-1 and so on.
func copiesOf(count int, template PodBuilder) []Object {
	pods := make([]Object, count)
	for i := range pods {
		pod := template.DeepCopy()
		pod.Name = fmt.Sprintf("%s-%d", template.Name, i)
		pods[i] = PodBuilder{Pod: pod}
	}
	return pods
}

// fileWith returns a configuration file that has every feature's plugin, and the
// given entries of pluginConfig. It gets Koordinator's defaults for all else.
func fileWith(entries ...string) Options {
	return Options{Config: fmt.Sprintf(`
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- schedulerName: berth
  plugins: {multiPoint: {enabled: [{name: Coscheduling}, {name: ElasticQuota}, {name: Reservation}, {name: LoadAwareScheduling}]}}
  pluginConfig: [%s]`, strings.Join(entries, ", "))}
}

func startedAgo(age time.Duration) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Status.StartTime = new(metav1.NewTime(Start().Add(-age))) }
}

func neverPreempting(pod *corev1.Pod) { pod.Spec.PreemptionPolicy = new(corev1.PreemptNever) }

func ofAnotherScheduler(pod *corev1.Pod) { pod.Spec.SchedulerName = "other" }

func terminatingSlowly(pod *corev1.Pod) {
	pod.DeletionTimestamp = new(metav1.NewTime(Start().Add(time.Hour)))
}
