package crowd

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/test/audit"
)

// round is what has happened since the cluster was last at rest.
type round struct {
	// owed has a victim of each job that victims' conditions name.
	owed map[string]string
	// started is the jobs of which something has been placed, and outranking the highest priority among them.
	started    map[string]bool
	outranking int32
	// victims is the jobs that have lost a pod to another.
	victims map[string]bool
	// excused jobs were disturbed by the test itself.
	excused   map[string]bool
	excuseAll bool
	// tenantsShort says that the tenants' pool has lost a node.
	tenantsShort bool
	// reservations is as last seen.
	reservations []*schedulingv1alpha1.Reservation
}

func newRound() round {
	return round{owed: map[string]string{}, started: map[string]bool{}, victims: map[string]bool{}, excused: map[string]bool{}}
}

// glance lists the pods first. Only the crowd removes pods, so whatever is read later
// had to leave room for all of them.
func (c *Crowd) glance() *audit.Cluster {
	state := c.fixtures
	state.Pods = list[corev1.Pod](c)
	state.Reservations = list[schedulingv1alpha1.Reservation](c)
	return &state
}

// Look returns an error for what must never happen. Otherwise it plays the kubelets and
// controllers, and reports whether they had anything to do.
func (c *Crowd) Look() (busy bool, err error) {
	state := c.glance()
	truth := seeThrough(state)
	err = errors.Join(truth.Overfull(), truth.HandedOutTwice(), truth.WrongCards(), truth.OverMax(), truth.OutsideDomain(), state.OutOfTime(),
		c.awayFromVolume(state), c.wrongDevices(state), c.cheatGains(state), c.honestEvicted(state))
	return err == nil && c.tend(state), err
}

// Unsettled says what is not yet as it must be once the faults are over.
func (c *Crowd) Unsettled() error {
	state := c.glance()
	state.PodGroups, state.Quotas = list[sigsv1alpha1.PodGroup](c), list[sigsv1alpha1.ElasticQuota](c)
	c.observe(state)
	truth := seeThrough(state)
	return cmp.Or(truth.FalseStatus(), truth.OutsidePool(), c.honestWaits(state), c.evictedInVain())
}

// EndRound is for when the cluster has come to rest. No excuse outlasts it.
func (c *Crowd) EndRound() {
	c.Tally[rounds]++
	if !c.round.excuseAll {
		c.Tally[evictorsChecked] += len(c.round.owed)
	}
	c.round = newRound()
}

var namesJob = regexp.MustCompile(`job\d+`)

// Excuse lets the job that the text names evict and not start, because the test has refused
// one of its evictions or binds. Its room is then free for others.
func (c *Crowd) Excuse(text string) { c.round.excused[namesJob.FindString(text)] = true }

func disruptionOf(pod *corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.DisruptionTarget && pod.DeletionTimestamp != nil {
			return condition.Message
		}
	}
	return ""
}

// observe must see every pod before the crowd removes it.
func (c *Crowd) observe(state *audit.Cluster) {
	start := func(j *job, first bool) {
		if j != nil && first {
			c.round.started[j.name], c.round.outranking = true, max(c.round.outranking, j.priority)
		}
	}
	for _, pod := range state.Pods {
		start(c.jobOf(pod), pod.Spec.NodeName != "" && c.count(podsBound, pod.UID))
		if evictor := namesJob.FindString(disruptionOf(pod)); evictor != "" {
			c.round.owed[evictor] = pod.Name + " (" + disruptionOf(pod) + ")"
			c.round.victims[pod.Labels[jobLabel]] = true
		}
	}
	for _, r := range state.Reservations {
		start(c.jobOf(r), r.Status.NodeName != "" && c.count(reservationsPlaced, r.UID))
		// A booking evicts ahead of its start.
		if r.Status.NodeName != "" && !audit.StartOf(r).IsZero() {
			c.round.started[r.Labels[jobLabel]] = true
		}
	}
	c.round.reservations = state.Reservations
	c.countFeatures(state)
}

// evictedInVain finds a job that has evicted and not started. A higher priority may take its
// room, and any job may evict the rest of its gang.
func (c *Crowd) evictedInVain() error {
	r := &c.round
	for _, name := range slices.Sorted(maps.Keys(r.owed)) {
		if j := c.jobNamed(name); j != nil && !r.started[name] && !r.victims[name] && !r.excused[name] && !r.excuseAll && j.priority >= r.outranking {
			return fmt.Errorf("pod %s was evicted for %s, which has not started", r.owed[name], name)
		}
	}
	return nil
}

// Describe prints the pods and Reservations, for when a check has failed.
func (c *Crowd) Describe() string {
	var text strings.Builder
	state := c.glance()
	fmt.Fprintf(&text, "at %s\n", model.FormatTime(c.server.Now()))
	for _, node := range state.Nodes {
		fmt.Fprintf(&text, "node %s, created %s %s\n", node.Name, model.FormatTime(node.CreationTimestamp.Time), node.Annotations[keys.AnnotationMaintenance])
	}
	for _, r := range state.Reservations {
		fmt.Fprintf(&text, "Reservation %s %s on %q: %s, %s, %s, %s %+v\n", r.UID, r.Status.Phase, r.Status.NodeName,
			model.ResourcesOf(r.Spec.Template.Spec.Containers[0].Resources.Requests), briefly(r.Spec.Template.Labels), briefly(r.Annotations), r.Spec.AllocatePolicy, r.Status.Conditions)
	}
	for _, pod := range slices.SortedStableFunc(slices.Values(state.Pods), func(a, b *corev1.Pod) int { return cmp.Compare(a.Spec.NodeName, b.Spec.NodeName) }) {
		fmt.Fprintf(&text, "pod %s/%s on %q: priority %d, %s, %s, %s %s%s\n", pod.Namespace, pod.Name, pod.Spec.NodeName, *pod.Spec.Priority,
			model.ResourcesOf(pod.Spec.Containers[0].Resources.Requests), briefly(pod.Labels), briefly(pod.Annotations), model.WhyWaiting(pod).Message, disruptionOf(pod))
	}
	return text.String()
}

var keyPrefix = regexp.MustCompile(`[a-z0-9.-]+\.[a-z]+/`)

func briefly(values map[string]string) string {
	return keyPrefix.ReplaceAllString(strings.TrimPrefix(fmt.Sprint(values), "map"), "")
}
