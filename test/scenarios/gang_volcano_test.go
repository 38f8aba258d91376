package scenarios

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/otherapis/volcano"
)

const answeringToVolcano = `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles: [{schedulerName: berth}, {schedulerName: volcano}]`

// expectVolcanoStatus takes the phase, then the condition's type, reason and the start of its message.
func expectVolcanoStatus(t *testing.T, c *Cluster, want string) {
	t.Helper()
	c.Settle()
	status := Get[*volcano.PodGroup](c, "g").Status
	words := []string{string(status.Phase)}
	for _, condition := range status.Conditions {
		words = append(words, string(condition.Type), condition.Reason, condition.Message)
	}
	if got := strings.Join(words, " "); !strings.HasPrefix(got, want) || want == "" && got != "" {
		t.Fatalf("the status is %q, want %q", got, want)
	}
}

func inRole(name, role, requests string) PodBuilder {
	return Pod(name, requests).InVolcanoPodGroup("g").Annotate(volcano.KeyRole, role)
}

func TestVolcanoPhases(t *testing.T) {
	c := New(t, Options{Config: answeringToVolcano}, Node("a", "cpu=8"), VolcanoPodGroup("g", 2))
	expectVolcanoStatus(t, c, "Inqueue")
	c.Apply(inRole("w-0", "", "cpu=8"))
	expectVolcanoStatus(t, c, "Inqueue Unschedulable NotEnoughTasks")
	c.Apply(inRole("w-1", "", "cpu=8"))
	expectVolcanoStatus(t, c, "Inqueue Unschedulable NotEnoughResources 2/2 tasks in gang unschedulable: only 1 of 2")
	c.Apply(Node("b", "cpu=8"))
	expectVolcanoStatus(t, c, "Running Scheduled")

	gangSetPhase(c, corev1.PodFailed, "w-1")
	c.Apply(inRole("w-2", "", "cpu=9"))
	expectVolcanoStatus(t, c, "Unknown Unschedulable NotEnoughResources 1/2")
	c.Apply(Node("c", "cpu=9"))
	expectVolcanoStatus(t, c, "Running Scheduled")
	gangSetPhase(c, corev1.PodSucceeded, "w-0", "w-2")
	expectVolcanoStatus(t, c, "Completed")
	c.Delete(copiesOf(3, Pod("w", ""))...)
	expectVolcanoStatus(t, c, "Completed")
	gangExpectRest(t, c)
}

func TestVolcanoPodGroupIsLeftToWhoeverAnswersToItsName(t *testing.T) {
	group := VolcanoPodGroup("g", 1)
	group.Spec.Queue = "research"
	c := New(t, Options{}, Node("n", "cpu=8"), group)
	expectVolcanoStatus(t, c, "")
	c.Apply(inRole("theirs", "", "").With(ofAnotherScheduler))
	if expectVolcanoStatus(t, c, ""); len(c.Events) > 0 {
		t.Errorf("events %v", c.Events)
	}
	c.Apply(inRole("ours", "", ""))
	expectVolcanoStatus(t, c, "Running")
	gangExpectEvent(t, c, "g", "Invalid", "does not read Volcano's Queues")
}

func withRoles(minimum int32, roles map[string]int32) *volcano.PodGroup {
	group := VolcanoPodGroup("g", minimum)
	group.Spec.MinTaskMember = roles
	return group
}

func TestVolcanoMinimumsPerRole(t *testing.T) {
	for _, workers := range []int32{2, 1} {
		c := New(t, Options{}, Node("n", "cpu=4"), withRoles(3, map[string]int32{"ps": 1, "worker": workers}))
		c.Apply(copiesOf(4, inRole("w", "worker", "cpu=1"))...)
		c.ExpectWaiting("w-0", model.WaitingForGang, `needs 1 member in its role "ps", and has 0`)
		expectVolcanoStatus(t, c, "Inqueue Unschedulable NotEnoughPodsOfTask")

		// Three workers would fit, and reach minMember.
		c.Apply(inRole("ps", "ps", "cpu=3"))
		c.ExpectWaiting("w-0", model.Unschedulable, "only 2 of 3")
		c.Apply(Node("n", "cpu=5"))
		c.ExpectPlaced("ps", "w-0", "w-1")
	}
}

func TestRolesThatExceedTheMinimumAreIgnored(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=4"), withRoles(1, map[string]int32{"ps": 1, "worker": 1}), inRole("w", "worker", ""))
	c.ExpectPlaced("w")
	gangExpectEvent(t, c, "g", "Invalid", "spec.minTaskMember")
}

func TestOnlyMemberOfARoleIsNoSurplus(t *testing.T) {
	for node, want := range map[string]int{"b": 1, "a": 4} {
		c := New(t, Options{}, Node("a", "cpu=1"), Node("b", "cpu=3"), withRoles(3, map[string]int32{"ps": 1}), inRole("ps", "ps", "cpu=1").On("a"))
		c.Apply(copiesOf(3, inRole("w", "worker", "cpu=1").On("b"))...)
		c.Apply(Pod("urgent", "cpu=1").Priority(9).Selecting(corev1.LabelHostname + "=" + node))
		if c.Settle(); len(c.Evicted) != want {
			t.Errorf("for node %s it evicted %v, want %d pods", node, c.Evicted, want)
		}
	}
}

func TestVolcanoPriorityClassRanksTheMembers(t *testing.T) {
	never := &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "patient"}, Value: 100, PreemptionPolicy: new(corev1.PreemptNever)}
	for class, evicts := range map[string]bool{"high": true, "patient": false, "missing": false, "system-node-critical": false} {
		c := New(t, Options{}, Node("n", "cpu=4"), Pod("middle", "cpu=4").On("n").Priority(50), never,
			&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "high"}, Value: 100},
			&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "system-node-critical"}, Value: 2_000_001_000},
			inRole("w", "", "cpu=4"))
		c.Settle()
		group := VolcanoPodGroup("g", 1)
		group.Spec.PriorityClassName = class
		c.Apply(group)
		if c.Settle(); (c.Placements()["w"] != "") != evicts {
			t.Errorf("with class %s: placed %v", class, c.Placements())
		}
		// It shields them too, after a restart as before.
		c.Restart()
		c.Apply(Pod("next", "cpu=4").Priority(60))
		if c.Settle(); evicts && c.Placements()["w"] == "" {
			t.Errorf("with class %s: evicted %v", class, c.Evicted)
		}
	}
}
