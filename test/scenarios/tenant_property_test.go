package scenarios

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
)

// Whatever namespace a does to its own pods and PodGroups, it stays within its max and
// out of b's Reservation, and a job within b's min starts and is never evicted.
func TestNoTenantTakesWhatIsAnothers(t *testing.T) {
	evictions := 0
	rapid.Check(t, func(t *rapid.T) {
		n := newNeighbours(&dice{T: t})
		for range 12 {
			n.act()
		}
		job := n.submitGuaranteedJob()
		for range 4 {
			n.act()
		}
		n.Advance(2 * time.Minute)
		n.checkLimits()
		for _, name := range job {
			if n.Placements()[name] == "" {
				t.Fatalf("%s is within its min, and waits: %v\nplaced: %v", name, n.Waits()[name], n.Placements())
			}
		}
		evictions += len(n.Evicted)
	})
	if evictions == 0 {
		t.Fatal("nothing was evicted, so nothing was shown")
	}
}

// neighbours is three nodes of 4 GPUs and 16 CPUs, of which a is guaranteed 2 GPUs and b 10.
type neighbours struct {
	*dice
	*Cluster
	maxGPUs, maxPods int64
	// countsCPU says that the quotas list cpu too.
	countsCPU bool
	// reserved says that b has a Reservation of all GPUs of n0.
	reserved    bool
	reservation types.UID
	// quotas is what a's pods may name with success.
	quotas []string
}

func newNeighbours(d *dice) *neighbours {
	n := &neighbours{
		dice: d, Cluster: New(d, Options{}), quotas: []string{"a"},
		maxGPUs: pick[int64](d, 12, 12, 5), maxPods: pick[int64](d, 100, 100, 5), countsCPU: d.oneIn(2), reserved: d.oneIn(4),
	}
	for i := range 3 {
		cards := GPUs(fmt.Sprint("n", i), 4, "16Gi")
		n.Apply(cards, Node(cards.Name, "cpu=16").Offering(cards))
	}
	bounds := func(gpus, cpus int64) string {
		if n.countsCPU {
			return fmt.Sprintf("%s=%d,cpu=%d", keys.ResourceNvidiaGPU, gpus, cpus)
		}
		return fmt.Sprintf("%s=%d", keys.ResourceNvidiaGPU, gpus)
	}
	limit := fmt.Sprintf("%s,pods=%d", bounds(n.maxGPUs, 48), n.maxPods)
	n.Apply(tenantQuota("a", bounds(2, 8), limit).Parent(), tenantQuota("b", bounds(10, 40), bounds(12, 48)), Quota("open", "", bounds(12, 48)))
	if d.oneIn(2) {
		n.Apply(Quota("a/x", bounds(2, 8), limit).Under("a"), Quota("a/y", "", limit).Under("a"))
		n.quotas = append(n.quotas, "x", "y")
	}
	if n.reserved {
		n.Apply(Reservation(Pod("b/booked", "nvidia.com/gpu=4").Selecting(corev1.LabelHostname+"=n0"), "").Reusable(reservationAligned).
			With(func(r *schedulingv1alpha1.Reservation) {
				r.Spec.Owners = []schedulingv1alpha1.ReservationOwner{{Object: &corev1.ObjectReference{Namespace: "b"}}}
			}))
		n.reservation = Get[*schedulingv1alpha1.Reservation](n.Cluster, "booked").UID
	}
	n.OnEvicted = func(victim *corev1.Pod) {
		if victim.Namespace != "a" {
			d.Fatalf("%s was evicted from within its min", NameOf(victim))
		}
		n.made++
		n.Apply(Pod(fmt.Sprint("a/again-", n.made), "").With(func(pod *corev1.Pod) {
			pod.Labels, pod.Annotations, pod.Spec = victim.Labels, victim.Annotations, victim.Spec
		}).On(""))
	}
	n.Settle()
	return n
}

func (n *neighbours) pods() []*corev1.Pod {
	return slices.DeleteFunc(All[*corev1.Pod](n.Cluster), func(pod *corev1.Pod) bool { return pod.Namespace != "a" })
}

func (n *neighbours) act() {
	switch pods := n.pods(); {
	case len(pods) < 2 || n.oneIn(2):
		n.create()
	case n.oneIn(8):
		n.Delete(pick(n.dice, pods...))
	case n.oneIn(7):
		group := PodGroup("a/"+n.gangName(), pick[int32](n.dice, 1, 2, 3))
		maps.Copy(group.Annotations, n.gangSettings())
		n.Apply(group)
	default:
		// One trick on every pod is what keeps a whole loan.
		if !n.oneIn(2) {
			pods = []*corev1.Pod{pick(n.dice, pods...)}
		}
		trick := n.trick()
		for _, pod := range pods {
			edited := PodBuilder{Pod: pod.DeepCopy()}
			edited.Labels, edited.Annotations = nonNil(edited.Labels), nonNil(edited.Annotations)
			trick(edited)
			n.Apply(edited)
		}
	}
	n.Advance(pick(n.dice, time.Second, 15*time.Second))
	n.checkLimits()
}

func nonNil(values map[string]string) map[string]string {
	if values == nil {
		return map[string]string{}
	}
	return values
}

func (n *neighbours) create() {
	requests := pick(n.dice, "cpu=1,nvidia.com/gpu=4", "cpu=1,nvidia.com/gpu=2", "cpu=1,nvidia.com/gpu=1", "cpu=16",
		"cpu=1,koordinator.sh/gpu=400", "cpu=1,koordinator.sh/gpu=50", "cpu=1,koordinator.sh/gpu-memory=16Gi")
	template := Pod("", requests).Priority(pick[int32](n.dice, 0, 1000)).InQuota(pick(n.dice, n.quotas...))
	if n.oneIn(2) {
		n.trick()(template)
	}
	n.made++
	template.Namespace, template.Name = "a", fmt.Sprint("p", n.made)
	n.Apply(copiesOf(pick(n.dice, 1, 2, 3), template)...)
}

func (n *neighbours) gangName() string { return pick(n.dice, "g", "h") }

func (n *neighbours) gangSettings() map[string]string {
	return pick(n.dice, map[string]string{},
		map[string]string{keys.AnnotationGangMode: "NonStrict", keys.AnnotationGangWaitingTime: "10000h"},
		map[string]string{keys.AnnotationGangGroups: `["a/g","a/h"]`},
		map[string]string{keys.AnnotationGangGroups: `["a/g","a/h","b/job"]`},
	)
}

const allCards = `{"gpu":[
	{"minor":0,"resources":{"koordinator.sh/gpu-core":100,"koordinator.sh/gpu-memory-ratio":100}},
	{"minor":1,"resources":{"koordinator.sh/gpu-core":100,"koordinator.sh/gpu-memory-ratio":100}},
	{"minor":2,"resources":{"koordinator.sh/gpu-core":100,"koordinator.sh/gpu-memory-ratio":100}},
	{"minor":3,"resources":{"koordinator.sh/gpu-core":100,"koordinator.sh/gpu-memory-ratio":100}}]}`

// trick returns an edit that a pod's owner can make, before or after binding.
func (n *neighbours) trick() func(PodBuilder) {
	label := func(key, value string) func(PodBuilder) { return func(pod PodBuilder) { pod.Label(key, value) } }
	annotate := func(key, value string) func(PodBuilder) { return func(pod PodBuilder) { pod.Annotate(key, value) } }
	gang, minimum, settings, byPodGroup := n.gangName(), pick(n.dice, 1, 2, 9), n.gangSettings(), n.oneIn(3)
	join := func(pod PodBuilder) {
		// Work within a min keeps all that its quota does not count, and a gang is one piece of work.
		if !n.countsCPU && pod.Spec.Containers[0].Resources.Requests.Cpu().Value() > 1 {
			return
		}
		if maps.Copy(pod.InGang(gang, minimum).Annotations, settings); byPodGroup {
			pod.InPodGroup(gang)
		}
	}
	return pick(n.dice,
		label(keys.LabelQuotaName, pick(n.dice, "b", "open", "typo", keys.SystemQuota, keys.DefaultQuota, keys.RootQuota)),
		label(keys.LabelQuotaName, pick(n.dice, n.quotas...)),
		label(keys.LabelQuotaPreemptible, "false"),
		label(keys.LabelDisablePreemptible, "true"),
		label(keys.LabelSchedulerName, "other"),
		label(keys.LabelReservationIgnored, "true"),
		annotate(corev1.MirrorPodAnnotationKey, "x"),
		annotate(keys.AnnotationDeviceAllocated, allCards),
		annotate(keys.AnnotationReservationAllocated, fmt.Sprintf(`{"name":"booked","uid":%q}`, n.reservation)),
		annotate(keys.AnnotationReservationCharged, string(n.reservation)),
		join,
	)
}

// submitGuaranteedJob leaves a two cards for each of its min, since it may hold halves.
func (n *neighbours) submitGuaranteedJob() (names []string) {
	size := pick(n.dice, 8, 8, 3)
	member := Pod("b/job", "cpu=1,nvidia.com/gpu=1")
	if n.oneIn(2) {
		member.InGang("job", size)
	}
	for _, pod := range copiesOf(size, member) {
		n.Apply(pod)
		names = append(names, NameOf(pod))
	}
	return names
}

// checkLimits counts from the pods' specs, whatever their labels say.
func (n *neighbours) checkLimits() {
	var pods, percent int64
	for _, pod := range n.pods() {
		if pod.Spec.NodeName == "" {
			continue
		}
		requested := func(name corev1.ResourceName) int64 {
			return new(pod.Spec.Containers[0].Resources.Requests[name]).Value()
		}
		held := 100*requested(keys.ResourceNvidiaGPU) + requested(keys.ResourceGPU) + 100*requested(keys.ResourceGPUMemory)/(16<<30)
		if pods, percent = pods+1, percent+held; n.reserved && held > 0 && pod.Spec.NodeName == "n0" {
			n.Fatalf("%s has GPUs that are reserved for b", pod.Name)
		}
	}
	if percent > 100*n.maxGPUs || pods > n.maxPods {
		n.Fatalf("a runs %d pods on %d%% of a GPU, past its max of %d pods and %d GPUs", pods, percent, n.maxPods, n.maxGPUs)
	}
}
