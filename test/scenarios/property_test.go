package scenarios

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"pgregory.net/rapid"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/engine"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
)

// TestMain fixes the seed. Pass -rapid.seed and -rapid.checks to search further.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "60", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func TestRandomClustersOfPlainPods(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { runRandomCluster(&dice{T: t}) })
}

// The tuned path keeps the best node of each block of 32.
func TestRandomClustersOfSeveralBlocks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := &dice{T: t}
		templates, others := []NodeBuilder{d.node("a"), d.node("b"), d.node("c")}, make([]Object, 70)
		for i := range others {
			// Neither names nor kinds of node go in the order of the slots.
			node := templates[i*i%7%3].DeepCopy()
			node.Name = fmt.Sprint("m", i*37%71)
			node.UID, node.Labels[corev1.LabelHostname] = types.UID(node.Name), node.Name
			others[i] = node
		}
		runRandomCluster(d, others...)
	})
}

func TestRandomClustersWithEveryFeature(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { runRandomCluster(&dice{T: t, features: true}) })
}

func TestRandomClustersWithCardsAndPinnedCPUs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { runRandomCluster(&dice{T: t, features: true, hardware: true}) })
}

// runRandomCluster puts two engines through the same random changes, one with
// the tuned path and one without, and checks them whenever they come to rest.
func runRandomCluster(d *dice, objects ...Object) {
	config := d.config()
	if d.pools {
		objects = append(objects, d.pool("x"), d.pool("y"), d.poolQuota(), d.poolQuota(), d.poolQuota(), d.poolQuota())
	}
	// The gate switches pools on in a Koordinator file.
	tune := func(s *model.Settings) { s.Quotas.MultiTree, s.Reservations.Adoption.ClusterMode = d.pools, d.adoption }
	objects = append(objects, replicaSet("a"), replicaSet("b"), d.node("n1"), d.node("n2"), d.node("n3"), d.node("n4"))
	if d.hardware {
		for _, node := range []string{"n1", "n2", "n3", "n4", "n5", "n6"} {
			cards, topology := hardwareOf(node)
			objects = append(objects, cards, topology)
		}
	}
	tuned := New(d, Options{Config: config, Tune: tune}, objects...)
	plain := New(d, Options{Config: config, Tune: tune, PlainOnly: true}, objects...)

	for range rapid.IntRange(3, 12).Draw(d.T, "rounds") {
		for range rapid.IntRange(1, 6).Draw(d.T, "changes") {
			change := d.change(tuned)
			change(tuned)
			change(plain)
		}
		checkPlans, checkPools := watchPlans(d, tuned), watchPools(d, tuned)
		tuned.Settle()
		plain.Settle()

		checkSameAnswers(d, tuned, plain)
		checkPlans()
		checkPools()
		checkNothingOverfull(d, tuned)
		checkEveryWaitIsExplained(d, tuned)
		checkAgainstFreshEngine(d, tuned)
	}
}

func checkSameAnswers(d *dice, tuned, plain *Cluster) {
	if diff := cmp.Diff(plain.Placements(), tuned.Placements()); diff != "" {
		d.Fatalf("the tuned path chose other nodes (-plain +tuned):\n%s\nand the reasons differ so:\n%s", diff, cmp.Diff(plain.Waits(), tuned.Waits()))
	}
	if diff := cmp.Diff(plain.Waits(), tuned.Waits()); diff != "" {
		d.Fatalf("the tuned path gave other reasons (-plain +tuned):\n%s", diff)
	}
	if diff := cmp.Diff(grantsIn(d, plain), grantsIn(d, tuned)); diff != "" {
		d.Fatalf("the tuned path gave other cards or CPUs (-plain +tuned):\n%s", diff)
	}
}

// change draws one change, which can be made to any cluster that is like c.
func (d *dice) change(c *Cluster) func(*Cluster) {
	apply := func(object Object) func(*Cluster) { return func(c *Cluster) { c.Apply(object) } }
	remove := func(object Object) func(*Cluster) { return func(c *Cluster) { c.Delete(object) } }
	pods, reservations := All[*corev1.Pod](c), All[*schedulingv1alpha1.Reservation](c)

	if d.adoption && d.oneIn(2) {
		return d.adoptionChange(c)
	}
	if d.pools && d.oneIn(8) {
		return pick(d, apply, apply, apply, remove)(pick[Object](d, d.pool(pick(d, "x", "y")), d.poolQuota(), d.poolQuota()))
	}
	switch kind := rapid.IntRange(0, 23).Draw(d.T, "kind"); {
	case kind == 12 || kind == 13:
		// A node that shrank would be overfull through no fault of the scheduler.
		node := d.node(d.nodeName())
		if before := Get[*corev1.Node](c, node.Name); before != nil {
			node.Status.Allocatable = before.Status.Allocatable
		} else if hasPods(c, node.Name) {
			node.Status.Allocatable = Amounts("cpu=16,memory=64Gi,example.com/gpu=2,pods=110,koordinator.sh/gpu=200")
		}
		return apply(node)
	case kind == 14:
		return remove(Node(d.nodeName(), ""))
	case kind == 15:
		return apply(d.namespace())
	case kind == 16 && len(pods) > 0:
		return d.editOf(pick(d, pods...))
	case (kind == 17 || kind == 18) && len(pods) > 0:
		return remove(pick(d, pods...))
	case kind == 19:
		return failNextBind
	case !d.features:
	case kind == 10 || kind == 11 || kind == 20:
		return apply(d.reservation())
	case kind == 21 && len(reservations) > 0:
		return remove(pick(d, reservations...))
	case kind == 22:
		return apply(d.quota())
	case kind == 23:
		return apply(d.usage(c.Clock.Now()))
	}
	return apply(d.pod())
}

func hasPods(c *Cluster, node string) bool {
	for _, on := range c.Placements() {
		if on == node {
			return true
		}
	}
	return false
}

func (d *dice) editOf(pod *corev1.Pod) func(*Cluster) {
	app := d.app()
	edit := pick(d,
		func(pod *corev1.Pod) { pod.Labels["app"] = app },
		func(pod *corev1.Pod) { pod.Spec.SchedulingGates = nil },
		func(pod *corev1.Pod) { pod.DeletionTimestamp = ptr.To(metav1.NewTime(Start())) },
		func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodSucceeded },
		func(pod *corev1.Pod) { delete(pod.Spec.Containers[0].Resources.Requests, corev1.ResourceMemory) },
	)
	return func(c *Cluster) { Edit(c, NameOf(pod), edit) }
}

func failNextBind(c *Cluster) {
	c.OnBind = func(engine.Binding) error {
		c.OnBind = nil
		return errors.New("refused by a webhook")
	}
}

// checkAgainstFreshEngine shows that the ledger owes nothing to its history,
// failed trials included, and that no job was left waiting for a wake-up.
func checkAgainstFreshEngine(d T, c *Cluster) {
	fresh := c.Fork(true)
	fresh.CatchUp()
	options := cmp.Options{cmpopts.EquateEmpty()}
	for claim := range c.Engine.Ledger().Kept() {
		// A nomination records the node alone, so a new leader picks the cards and CPUs anew.
		if len(claim.Pod.Devices.Granted) > 0 || !claim.Pod.CPUs.Granted.Empty() {
			options = append(options, cmpopts.IgnoreFields(ledger.Snapshot{}, "Cards", "CPUs"))
		}
	}
	if diff := cmp.Diff(fresh.Engine.Ledger().Snapshot(), c.Engine.Ledger().Snapshot(), options); diff != "" {
		d.Fatalf("the ledger has drifted (-rebuilt +kept):\n%s\nwaiting: %v", diff, c.Waits())
	}
	fresh.Drain()
	if diff := cmp.Diff(c.Placements(), fresh.Placements()); diff != "" {
		d.Fatalf("a fresh engine places more (-kept +fresh):\n%s\nwaiting: %v", diff, c.Waits())
	}
}
