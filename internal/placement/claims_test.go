package placement_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/component-helpers/storage/volume"

	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
)

// inFreeRoomAndByPreemption runs a check on the cluster as it is, and with every node full.
func inFreeRoomAndByPreemption(t *testing.T, name string, objects []Object, check func(*testing.T, *Cluster)) {
	t.Helper()
	full := slices.Clone(objects)
	for _, object := range objects {
		if node, isNode := object.(NodeBuilder); isNode {
			full = append(full, Pod("low-"+node.Name, "cpu="+node.Status.Allocatable.Cpu().String()).On(node.Name))
		}
	}
	for how, objects := range map[string][]Object{"in free room": objects, "by preemption": full} {
		t.Run(name+"/"+how, func(t *testing.T) {
			c := New(t, Options{}, objects...)
			c.Settle()
			check(t, c)
		})
	}
}

// gangOn checks the members' nodes, and that no pod was evicted from any other.
func gangOn(want string) func(*testing.T, *Cluster) {
	return func(t *testing.T, c *Cluster) {
		t.Helper()
		var nodes []string
		for name, node := range c.Placements() {
			if strings.HasPrefix(name, "w-") {
				nodes = append(nodes, node)
			}
		}
		if slices.Sort(nodes); strings.Join(nodes, " ") != want {
			t.Fatalf("the gang is on %v, want %q; waiting: %v", nodes, want, c.Waits())
		}
		for _, victim := range c.Evicted {
			if !slices.Contains(nodes, strings.TrimPrefix(victim, "low-")) {
				t.Errorf("%s was evicted for nothing", victim)
			}
		}
	}
}

func TestGangSharesANewVolume(t *testing.T) {
	anywhere, static := storageClass(t, driver, ""), storageClass(t, volume.NotSupportedProvisioner, "")
	for name, tc := range map[string]struct {
		storage  []Object
		mode     corev1.PersistentVolumeAccessMode
		selected string
		members  int
		want     string
	}{
		"no topology":                       {storage: []Object{anywhere}, members: 5, want: "a a b c d"},
		"a zonal driver":                    {storage: append(csiNodes(t, zone), anywhere), members: 3, want: "b c d"},
		"no zone is large enough":           {storage: append(csiNodes(t, zone), anywhere), members: 4},
		"allowed zones":                     {storage: []Object{storageClass(t, driver, "z1, z2")}, members: 3, want: "b c d"},
		"allowed zones, driver without any": {storage: append(csiNodes(t, ""), storageClass(t, driver, "z1, z2")), members: 5, want: "a a b c d"},
		"too small an allowed zone":         {storage: append(csiNodes(t, ""), storageClass(t, driver, "z1")), members: 3},
		"a node is selected already":        {storage: append(csiNodes(t, zone), anywhere), selected: "d", members: 3, want: "b c d"},
		"in too small a zone":               {storage: append(csiNodes(t, zone), anywhere), selected: "a", members: 3},
		"a static volume in each zone":      {storage: []Object{static, disk(t, "one", zone, "z1"), disk(t, "two", zone, "z2")}, members: 3, want: "b c d"},
		"not both a static and a new one":   {storage: append(csiNodes(t, zone), anywhere, disk(t, "one", zone, "z1")), members: 4},
		"ReadWriteOnce":                     {storage: []Object{anywhere}, mode: corev1.ReadWriteOnce, members: 2, want: "a a"},
		"ReadWriteOnce, too many":           {storage: []Object{anywhere}, mode: corev1.ReadWriteOnce, members: 3},
		"ReadWriteOnce, static":             {storage: []Object{static, disk(t, "two", zone, "z2")}, mode: corev1.ReadWriteOnce, members: 2},
	} {
		claim := volumeClaim(t, "data", cmp.Or(tc.mode, corev1.ReadWriteMany))
		if tc.selected != "" {
			claim.Annotations = map[string]string{volume.AnnSelectedNode: tc.selected}
		}
		inFreeRoomAndByPreemption(t, name, slices.Concat(twoZones(), tc.storage, []Object{claim}, gangOf(tc.members, "cpu=3", mounting("data"))), gangOn(tc.want))
	}
}

func TestGangSharesANewResourceClaim(t *testing.T) {
	devices := func(kind string) string {
		return fmt.Sprintf("devices: [{name: one, attributes: {kind: {string: %s}}}]", kind)
	}
	objects := append(twoZones(), deviceClass(t, "channel"), deviceClass(t, "gpu"))
	for _, node := range twoZones() {
		objects = append(objects, resourceSlice(t, node.GetName(), node.GetName(), 1, "nodeName: "+node.GetName()+", "+devices("gpu")))
	}
	for _, name := range []string{"z1", "z2"} {
		objects = append(objects, resourceSlice(t, name, name, 1, "nodeSelector: "+selector(zone, name)+", "+devices("channel")))
	}
	sharing := func(class string, members int) []Object {
		return slices.Concat(objects, []Object{resourceClaim(t, "shared", "exactly: {"+oneOf(class)+"}")}, gangOf(members, "cpu=3", claiming("shared")))
	}
	inFreeRoomAndByPreemption(t, "a zone's device", sharing("channel", 3), gangOn("b c d"))
	inFreeRoomAndByPreemption(t, "a node's device", sharing("gpu", 2), gangOn("a a"))
	inFreeRoomAndByPreemption(t, "no zone is large enough", sharing("channel", 4), gangOn(""))
}

func TestMembersTakeTheFrugalAlternative(t *testing.T) {
	part := func(name, kind string, memory int) string {
		return fmt.Sprintf("{name: %s, attributes: {kind: {string: %s}}, consumesCounters: [{counterSet: card, counters: {memory: {value: %dGi}}}]},", name, kind, memory)
	}
	card := []Object{
		Node("a", "cpu=8"), deviceClass(t, "whole"), deviceClass(t, "half"),
		resourceSlice(t, "counters", "a", 2, "nodeName: a, sharedCounters: [{name: card, counters: {memory: {value: 80Gi}}}]"),
		resourceSlice(t, "parts", "a", 2, "nodeName: a, devices: ["+part("whole", "whole", 80)+part("left", "half", 40)+part("right", "half", 40)+"]"),
	}
	for name, tc := range map[string]struct {
		choices []string
		want    string
	}{
		"both would like the whole": {[]string{"whole half", "whole half"}, "a a"},
		"they differ":               {[]string{"whole half", "half whole"}, "a a"},
		"there are too many":        {[]string{"whole half", "whole half", "whole half"}, ""},
	} {
		objects := slices.Concat(card, gangOf(len(tc.choices), "cpu=1", func(pod *corev1.Pod) { claiming(pod.Name)(pod) }))
		for i, choices := range tc.choices {
			var alternatives string
			for class := range strings.FieldsSeq(choices) {
				alternatives += fmt.Sprintf("{name: %s, %s},", class, oneOf(class))
			}
			objects = append(objects, resourceClaim(t, fmt.Sprint("w-", i), "firstAvailable: ["+alternatives+"]"))
		}
		inFreeRoomAndByPreemption(t, name, objects, gangOn(tc.want))
	}
}

func TestReservationNeedsNoEphemeralVolume(t *testing.T) {
	template := Pod("room", "cpu=1").With(func(pod *corev1.Pod) {
		scratch := &corev1.PersistentVolumeClaimTemplate{Spec: volumeClaim(t, "scratch", corev1.ReadWriteOnce).Spec}
		pod.Spec.Volumes = []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: scratch}}}}
	}).With(mounting("data"))
	c := New(t, Options{}, slices.Concat(twoZones(), boundDisk(t, "data", corev1.LabelHostname, "c"), []Object{Reservation(template, "app=db")})...)
	c.ExpectPlacements(Placements{"room": "c"})
}

func TestReachesKnowsWhatNoEvictionChanges(t *testing.T) {
	allocated := resourceClaim(t, "channel", "exactly: {"+oneOf("channel")+"}")
	allocated.Status.Allocation = parse[resourcev1.AllocationResult](t, "nodeSelector: %s", selector(zone, "z2"))
	c := New(t, Options{}, slices.Concat(twoZones(), boundDisk(t, "bound", corev1.LabelHostname, "c"), []Object{
		Pod("full", "cpu=4").On("c"), allocated,
		storageClass(t, volume.NotSupportedProvisioner, ""), volumeClaim(t, "new", corev1.ReadWriteOnce), disk(t, "free", zone, "z1"),
		Pod("bound", "cpu=1").With(mounting("bound")), Pod("new", "cpu=1").With(mounting("new")), Pod("channel", "cpu=1").With(claiming("channel")),
	})...)
	c.CatchUp()
	placer := c.Engine.Placer()
	for name, want := range map[string]string{"bound": "c", "new": "a", "channel": "bcd"} {
		subject := placer.Prepare(model.ParsePod(Get[*corev1.Pod](c, name)))
		reachable := placer.Reachable(t.Context(), subject)
		for _, node := range placer.Nodes() {
			reaches := placer.Reaches(t.Context(), placement.Request{Subject: subject, Only: node})
			if reaches != strings.Contains(want, node.Name) || reaches != reachable.Has(node) {
				t.Errorf("pod %s, node %s: reaches is %t and reachable %t, want only %q", name, node.Name, reaches, reachable.Has(node), want)
			}
		}
	}
}

func TestLargeGangWithMembersPinnedByDisks(t *testing.T) {
	const members = 300
	objects := boundDisk(t, "shared", zone, "z1")
	// The pinned members come last by name, and need the nodes that the others would take first.
	for i := range members {
		node, member := fmt.Sprintf("n-%03d", members-1-i), Pod(fmt.Sprintf("w-%03d", i), "cpu=4").Priority(100).InGang("g", members).With(mounting("shared"))
		if i >= 2*members/3 {
			objects = append(objects, boundDisk(t, node, corev1.LabelHostname, node)...)
			member.With(mounting(node))
		}
		objects = append(objects, Node(node, "cpu=4").Label(zone, "z1"), member)
	}
	inFreeRoomAndByPreemption(t, "all", objects, func(t *testing.T, c *Cluster) {
		if placed := c.Placements(); len(placed) != members || placed["w-299"] != "n-000" || len(c.Waits()) > 0 {
			t.Fatalf("%d pods are placed and %d wait, the first with %v", len(placed), len(c.Waits()), c.Waits()["w-000"])
		}
	})
}
