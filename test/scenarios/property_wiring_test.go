package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

// Binds fail or are lost in a crash, gangs and Reservations come and go, and pods are preempted.
func TestNoCardFunctionOrCPUIsGivenTwiceAcrossRestarts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := &dice{T: t}
		objects := append(d.wiredNode("n1"), d.wiredNode("n2")...)
		options := cardStrategy(pick(d, model.LeastAllocated, model.MostAllocated, model.LeastStranded))
		tuned := New(d, options, objects...)
		options.PlainOnly = true
		plain := New(d, options, objects...)

		for range rapid.IntRange(4, 12).Draw(t, "rounds") {
			for range rapid.IntRange(2, 6).Draw(t, "changes") {
				change := d.wiredChange(tuned)
				change(tuned)
				change(plain)
			}
			tuned.Settle()
			plain.Settle()
			checkSameAnswers(d, tuned, plain)
			checkNothingOverfull(d, tuned)
			checkEveryWaitIsExplained(d, tuned)
			for _, pod := range All[*corev1.Pod](tuned) {
				read := model.ParsePod(pod)
				// Some of the drawn hints do not apply to their requests.
				faulty := slices.ContainsFunc(read.Devices.Faults, func(f model.Fault) bool { return f.Blocking || !strings.Contains(f.Field, cardHint) })
				for _, request := range read.Devices.Requests {
					if pod.Spec.NodeName != "" && (!read.Devices.Granted.Has(request.Kind) || faulty) {
						t.Fatalf("pod %s is bound with %q: %v", pod.Name, GrantOf(d, pod.Annotations), read.Devices.Faults)
					}
				}
			}
		}
	})
}

func (d *dice) wiredNode(name string) []Object {
	cards := WiredGPUs(name).Functions(pick(d, 1, 2)).Card(9, func(card *schedulingv1alpha1.DeviceInfo) { card.Labels = Pairs("type=fast") })
	if d.oneIn(2) {
		cards.Label(keys.LabelGPUPartitionPolicy, pick(d, "Prefer", "Honor")).Annotate(keys.AnnotationGPUPartitions,
			`{"1":[{"minors":[0]},{"minors":[7]}],"2":[{"minors":[0,1]},{"minors":[1,2],"allocationScore":1},{"minors":[6,7]}],"4":[{"minors":[4,5,6,7]}]}`)
	}
	node := Node(name, "cpu=16").Offering(cards)
	if d.oneIn(3) {
		node.Label(keys.LabelNUMATopologyPolicy, pick(d, "SingleNUMANode", "Restricted", "BestEffort"))
	}
	return []Object{node, cards, Topology(name, "cpu=8", "cpu=8")}
}

func (d *dice) wiredPod(name string) PodBuilder {
	gpus := pick(d, "nvidia.com/gpu=0", "koordinator.sh/gpu=40", "nvidia.com/gpu=1", "nvidia.com/gpu=2", "nvidia.com/gpu=3", "nvidia.com/gpu=4")
	pod := Pod(name, fmt.Sprintf("cpu=2,%s,koordinator.sh/rdma=%d", gpus, pick(d, 1, 1, 2, 100, 200))).Priority(pick[int32](d, 0, 0, 5)).Label("app", d.app())
	rdma := pick(d, `"vfSelector":{}`, `"vfSelector":{}`, ``, `"selector":{"matchLabels":{"type":"fast"}},"vfSelector":{}`,
		`"allocateStrategy":"RequestsAsCount","vfSelector":{}`, `"allocateStrategy":"RequestsAsCount","exclusivePolicy":"DeviceLevel"`)
	if d.oneIn(8) {
		rdma = `"allocateStrategy":"ApplyForAll","vfSelector":{}`
	} else {
		pod.Annotate(jointly, pick(d, sameSwitches, nearby, ""))
	}
	gpu := pick(d, ``, ``, `"requiredTopologyScope":"PCIe"`, `"requiredTopologyScope":"NUMANode"`, `"exclusivePolicy":"PCIeLevel"`)
	pod.Annotate(cardHint, `{"rdma":{`+rdma+`},"gpu":{`+gpu+`}}`).Annotate(partitionSpec, pick(d, "", "", "", "{}", `{"allocatePolicy":"Restricted"}`))
	if d.oneIn(2) {
		pod.Pinned()
	}
	if d.oneIn(8) {
		pod.Annotate(keys.AnnotationSchedulingHint, `{"extensions":{"NodeNUMAResource":{}}}`).
			Annotate(keys.AnnotationResourceStatus, pick(d, `{"cpuset":"0-1"}`, `{"cpuset":"1,8"}`))
	}
	return pod
}

func (d *dice) wiredChange(c *Cluster) func(*Cluster) {
	var objects []Object
	pods, reservations := All[*corev1.Pod](c), All[*schedulingv1alpha1.Reservation](c)
	switch kind, name := rapid.IntRange(0, 11).Draw(d.T, "kind"), d.name("job"); {
	case kind == 4:
		objects = copiesOf(2, d.wiredPod("gang-"+fmt.Sprint(d.made)).InGang(fmt.Sprint("gang-", d.made), 2))
	case kind == 5:
		policy := pick(d, schedulingv1alpha1.AllocatePolicyRestricted, schedulingv1alpha1.AllocatePolicyAligned)
		objects = []Object{Reservation(d.wiredPod(name), "app="+d.app()).Reusable(policy)}
	case kind == 6 && len(reservations) > 0:
		gone := pick(d, reservations...)
		return func(c *Cluster) { c.Delete(gone) }
	case (kind == 7 || kind == 8) && len(pods) > 0:
		gone := pick(d, pods...)
		return func(c *Cluster) { c.Delete(gone) }
	case kind == 9:
		return failNextBind
	case kind >= 10:
		return func(c *Cluster) {
			c.HoldBinds = true
			c.Drain()
			c.HoldBinds = false
			c.Restart()
		}
	default:
		objects = []Object{d.wiredPod(name)}
	}
	return func(c *Cluster) { c.Apply(objects...) }
}
