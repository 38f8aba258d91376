package kinds

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
)

func TestEachKindIsFoundByItsNameTypeAndVersions(t *testing.T) {
	resources := sets.New[schema.GroupResource]()
	for _, kind := range All() {
		if Named(kind.Name) != kind {
			t.Errorf("%s has the name of another kind: mark it Qualified", kind.GroupVersionKind)
		}
		if Of(kind.New()) != kind {
			t.Errorf("%s has the Go type of another kind", kind.GroupVersionKind)
		}
		for _, version := range kind.Versions() {
			if found := For(kind.GroupKind().WithVersion(version)) == kind; found == kind.Has(Sole) {
				t.Errorf("%s is not found at %s", kind.Name, version)
			}
		}
		resources.Insert(kind.ResourceIn(kind.Version).GroupResource())
	}
	if len(resources) != len(All()) {
		t.Errorf("%d kinds have %d resources", len(All()), len(resources))
	}
}

func TestNamesakesOfOtherAPIsAreToldApart(t *testing.T) {
	other := schema.GroupVersion{Group: "example.com", Version: "v1alpha1"}
	if kind := For(other.WithKind("PodGroup")); kind != nil {
		t.Errorf("another API's PodGroup is taken for %s", kind.GroupVersionKind)
	}
	if got := Declare[sigsv1alpha1.PodGroup](other, "podgroups", Qualified).Name; got != "PodGroup.example.com" {
		t.Errorf("a qualified kind is named %q", got)
	}
}

func TestReferencesNameKindsOfTheTable(t *testing.T) {
	for name, want := range map[model.Kind]string{
		model.KindPod: "v1", model.KindNode: "v1", model.KindBudget: "policy/v1",
		model.KindPodGroup: "scheduling.sigs.k8s.io/v1alpha1", model.KindElasticQuota: "scheduling.sigs.k8s.io/v1alpha1",
		model.KindReservation: "scheduling.koordinator.sh/v1alpha1", model.KindDevice: "scheduling.koordinator.sh/v1alpha1",
		model.KindNodeMetric: "slo.koordinator.sh/v1alpha1", model.KindTopology: "topology.node.k8s.io/v1alpha1",
	} {
		if kind := Named(name); kind == nil || kind.GroupVersion().String() != want {
			t.Errorf("%s is %v, want it in %s", name, kind, want)
		}
	}
}

func TestEmptySelectorOfABetaBudgetCoversNoPod(t *testing.T) {
	kind, document := Named(model.KindBudget), []byte(`{"metadata": {"name": "b"}, "spec": {"selector": {}}}`)
	for version, want := range map[string]bool{"v1": true, Beta: false} {
		whole, _, err := kind.Decode(document, version)
		if err != nil {
			t.Fatal(err)
		}
		for _, d := range []Decoded{{Object: whole}, kind.DecodeParts(document, version)} {
			if got := kind.Parse(Env{}, d).Seen.(engine.BudgetSeen).Budget.Covers(&corev1.Pod{}); got != want {
				t.Errorf("at %s it covers a pod: %t, want %t", version, got, want)
			}
		}
	}
}

func TestUnreadFieldsBecomeFaults(t *testing.T) {
	kind := Named(model.KindPodGroup)
	d := kind.DecodeParts([]byte(`{"metadata": {"name": "g"}, "spec": {"minMember": "many"}}`), kind.Version)
	faults := kind.Parse(Env{}, d).Seen.(engine.PodGroupSeen).PodGroup.Faults
	if len(faults) == 0 || faults[0].Field != "spec.minMember" || !faults[0].Blocking {
		t.Errorf("got %v, want a blocking fault of spec.minMember first", faults)
	}
}

func TestPodGroupOfKubernetes136IsRead(t *testing.T) {
	kind := Named(model.KindKubernetesPodGroup)
	for word, want := range map[string]model.Disruption{"Pod": model.DisruptSingly, "PodGroup": model.DisruptAll} {
		document := `{"metadata": {"name": "g"}, "spec": {"schedulingPolicy": {"gang": {"minCount": 3}}, "disruptionMode": "` + word + `"}}`
		group := kind.Parse(Env{}, kind.DecodeParts([]byte(document), "v1alpha2")).Seen.(engine.PodGroupSeen).PodGroup
		if version := group.Object.GetObjectKind().GroupVersionKind().Version; group.Spec.Min != 3 || group.Spec.Disruption != want || group.Faults != nil || version != "v1alpha2" {
			t.Errorf("with %s: %+v in %s, with faults %v", word, group.Spec, version, group.Faults)
		}
	}
}
