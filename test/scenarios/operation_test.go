package scenarios

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

// profileFile is a configuration file whose one profile has these fields.
func profileFile(fields string) string {
	return "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\nprofiles: [{schedulerName: berth, " + fields + "}]"
}

func onTunedAndPlainPaths(t *testing.T, name string, options Options, test func(*testing.T, Options)) {
	for _, options.PlainOnly = range []bool{false, true} {
		t.Run(fmt.Sprintf("%s/plain=%v", name, options.PlainOnly), func(t *testing.T) { test(t, options) })
	}
}

func hintedPod(name, requests, hint string) PodBuilder {
	return Pod(name, requests).Annotate(keys.AnnotationSchedulingHint, hint)
}

// hintNodes score in the order of their size.
func hintNodes(objects ...Object) []Object {
	return append(objects, Node("tiny", "cpu=1"), Node("small", "cpu=4"), Node("medium", "cpu=8"), Node("large", "cpu=16"))
}

func TestHintsPickNodes(t *testing.T) {
	const firstOnly = "plugins: {preFilter: {enabled: [{name: SchedulingHint}]}}, pluginConfig: [{name: SchedulingHint, args: {maxHintNodes: 1}}]"
	const noHints = "plugins: {multiPoint: {disabled: [{name: SchedulingHint}]}}"
	legacy := func(pod PodBuilder) PodBuilder {
		return pod.Annotate(keys.AnnotationLegacySchedulingHint, `{"nodeNames":["medium"]}`)
	}
	hinted := func(hint string) PodBuilder { return hintedPod("p", "cpu=2", hint) }
	for name, tc := range map[string]struct {
		config string
		object Object
		want   string
	}{
		"an empty hint":                      {"", hinted(`{"nodeNames":[],"extensions":{"other":1}}`), "large"},
		"the best of the named nodes":        {"", hinted(`{"nodeNames":["small","medium","absent"]}`), "medium"},
		"the first preferred node that fits": {"", hinted(`{"preferredNodeNames":["absent","tiny","small","medium"]}`), "small"},
		"no preferred node fits":             {"", hinted(`{"preferredNodeNames":["tiny"]}`), "large"},
		"a preferred node must be named":     {"", hinted(`{"nodeNames":["medium"],"preferredNodeNames":["small"]}`), "medium"},
		"only so many are tried":             {profileFile(firstOnly), hinted(`{"preferredNodeNames":["tiny","small"]}`), "large"},
		"the older key":                      {"", legacy(Pod("p", "cpu=2")), "medium"},
		"the newer key wins":                 {"", legacy(hinted(`{"nodeNames":["small"]}`)), "small"},
		"a Reservation":                      {"", Reservation(hinted(`{"nodeNames":["small"]}`), "app=a"), "small"},
		"a profile without hints":            {profileFile(noHints), hinted(`{"nodeNames":["small"]}`), "large"},
		"a bad hint that nobody reads":       {profileFile(noHints), hinted(`{`), "large"},
	} {
		onTunedAndPlainPaths(t, name, Options{Config: tc.config}, func(t *testing.T, options Options) {
			New(t, options, hintNodes(tc.object)...).ExpectPlacements(Placements{"p": tc.want})
		})
	}
}

func TestHintedPodsWaitOnlyForTheirOwnNodes(t *testing.T) {
	onTunedAndPlainPaths(t, "same shape", Options{}, func(t *testing.T, options Options) {
		c := New(t, options, hintNodes(
			hintedPod("a", "cpu=2", `{"nodeNames":["tiny","later"]}`),
			hintedPod("b", "cpu=2", `{"nodeNames":["small"]}`),
			Pod("c", "cpu=2"))...)
		c.ExpectPlacements(Placements{"b": "small", "c": "large"})
		c.ExpectWaiting("a", model.Unschedulable, "1 Insufficient cpu", "hint")

		c.Apply(Node("later", "cpu=2"))
		c.ExpectPlacements(Placements{"a": "later", "b": "small", "c": "large"})
	})
}

func TestHintedPodEvictsOnlyOnItsNodes(t *testing.T) {
	c := New(t, Options{}, Node("a", "cpu=1"), Node("b", "cpu=1"),
		Pod("lowest", "cpu=1").On("a"), Pod("low", "cpu=1").Priority(5).On("b"),
		hintedPod("urgent", "cpu=1", `{"nodeNames":["b"]}`).Priority(10))
	c.ExpectPlacements(Placements{"lowest": "a", "urgent": "b"})
}

func TestBadHintStopsItsPodUntilItIsCorrected(t *testing.T) {
	for hint, phrase := range map[string]string{
		`{"nodeNames":`:         "unexpected end",
		`{"nodeNames":"small"}`: "nodeNames",
	} {
		t.Run(hint, func(t *testing.T) {
			c := New(t, Options{}, hintNodes(hintedPod("bad", "cpu=2", hint), Pod("good", "cpu=2"))...)
			c.ExpectPlaced("good")
			c.ExpectWaiting("bad", model.Invalid, keys.AnnotationSchedulingHint, phrase)

			c.Apply(hintedPod("bad", "cpu=2", `{"nodeNames":["small"]}`))
			c.ExpectPlacements(Placements{"good": "large", "bad": "small"})
		})
	}
}

const scorerArgs = `pluginConfig: [
  {name: NodeResourcesFitPlus, args: {resources: {
    a.io/gpu: {type: MostAllocated, weight: 2}, cpu: {type: LeastAllocated, weight: 1}, a.io/nic: {type: MostAllocated, weight: 9}}}},
  {name: ScarceResourceAvoidance, args: {resources: [a.io/gpu]}}]`

// TestScoresAreExact weighs the node "measured" against "rival", which the scorer
// gives nothing and node affinity gives half a point less, or more, than is expected.
func TestScoresAreExact(t *testing.T) {
	overhead := func(pod *corev1.Pod) { pod.Spec.Overhead = Amounts("cpu=4") }
	gpuNodes := []Object{
		Node("measured", "cpu=40,a.io/gpu=8,a.io/nic=1"), Pod("resident", "cpu=20,a.io/gpu=5").On("measured"),
		Node("rival", "cpu=10,a.io/gpu=1000"),
	}
	spareNodes := []Object{
		Node("measured", "cpu=8,memory=8Gi,ephemeral-storage=1Gi,hugepages-2Mi=2Mi,a.io/gpu=1,a.io/none=0"),
		Node("rival", "cpu=8,a.io/gpu=1"),
	}
	for name, tc := range map[string]struct {
		plugin  string
		cluster []Object
		pod     PodBuilder
		want    int
	}{
		"6 of 8 GPUs and 30 of 40 cpus":   {"NodeResourcesFitPlus", gpuNodes, Pod("p", "cpu=10,a.io/gpu=1"), (2*75 + 25) / 3},
		"overhead counts":                 {"NodeResourcesFitPlus", gpuNodes, Pod("p", "cpu=6,a.io/gpu=1").With(overhead), (2*75 + 25) / 3},
		"only what is requested counts":   {"NodeResourcesFitPlus", gpuNodes, Pod("p", "cpu=10"), 25},
		"one scarce of four that go idle": {"ScarceResourceAvoidance", spareNodes, Pod("p", "cpu=1"), 75},
	} {
		tc.pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 1, Preference: corev1.NodeSelectorTerm{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{"rival"}}},
			}}},
		}}
		for winner, halfPoints := range map[string]int{"measured": 2*tc.want - 1, "rival": 2*tc.want + 1} {
			config := profileFile(fmt.Sprintf(
				`plugins: {score: {disabled: [{name: "*"}], enabled: [{name: %s, weight: 200}, {name: NodeAffinity, weight: %d}]}}, %s`,
				tc.plugin, halfPoints, scorerArgs))
			onTunedAndPlainPaths(t, name+"/"+winner, Options{Config: config}, func(t *testing.T, options Options) {
				c := New(t, options, append(tc.cluster, tc.pod)...)
				c.Settle()
				if got := c.Placements()["p"]; got != winner {
					t.Errorf("the pod went to %q, so the score is not %d; waiting: %v", got, tc.want, c.Waits())
				}
			})
		}
	}
}

func TestScorersAndHintsAgreeOnBothPaths(t *testing.T) {
	config := profileFile(`plugins: {multiPoint: {enabled: [{name: SchedulingHint}, {name: Reservation},
  {name: NodeResourcesFitPlus, weight: 2}, {name: ScarceResourceAvoidance}]}}, ` + scorerArgs)
	amounts := func(most int) *rapid.Generator[string] {
		return rapid.Custom(func(t *rapid.T) string {
			upTo := rapid.IntRange(0, most)
			return fmt.Sprintf("cpu=%d,memory=%dGi,a.io/gpu=%d", upTo.Draw(t, "cpu"), upTo.Draw(t, "memory"), upTo.Draw(t, "gpu")/2)
		})
	}
	hints := rapid.SampledFrom([]string{"", "", "", `{"nodeNames":["n0","n2"]}`, `{"nodeNames":["n1","n2"]}`, `{"preferredNodeNames":["n3","n1"]}`})
	rapid.Check(t, func(t *rapid.T) {
		var objects []Object
		for i, allocatable := range rapid.SliceOfN(amounts(12), 2, 5).Draw(t, "nodes") {
			objects = append(objects, Node(fmt.Sprintf("n%d", i), allocatable))
		}
		if rapid.Bool().Draw(t, "reserved") {
			objects = append(objects, Reservation(Pod("r", amounts(3).Draw(t, "room")), "owner=true"))
		}
		for i, requests := range rapid.SliceOfN(amounts(3), 3, 12).Draw(t, "pods") {
			objects = append(objects, hintedPod(fmt.Sprintf("p%d", i), requests, hints.Draw(t, "hint")).Label("owner", fmt.Sprint(i%4 == 0)))
		}
		tuned, plain := New(t, Options{Config: config}, objects...), New(t, Options{Config: config, PlainOnly: true}, objects...)
		tuned.Settle()
		plain.Settle()
		if diff := cmp.Diff(plain.Placements(), tuned.Placements()) + cmp.Diff(plain.Waits(), tuned.Waits()); diff != "" {
			t.Fatalf("(-plain +tuned):\n%s", diff)
		}
	})
}

func TestSchedulerNameLabelOverridesTheSpec(t *testing.T) {
	foreign := func(name string) PodBuilder {
		return Pod(name, "cpu=1").With(func(pod *corev1.Pod) { pod.Spec.SchedulerName = "other" })
	}
	c := New(t, Options{}, Node("n", "cpu=8"),
		foreign("ours").Label(keys.LabelSchedulerName, "berth"), foreign("handed-over"),
		Reservation(foreign("booked"), "app=a").Label(keys.LabelSchedulerName, "berth"),
		Pod("blank", "cpu=1").Label(keys.LabelSchedulerName, ""),
		Pod("theirs", "cpu=1").Label(keys.LabelSchedulerName, "other"))
	c.ExpectPlaced("ours", "booked", "blank")
	if waits := c.Waits(); len(waits) > 0 {
		t.Errorf("another scheduler's pods were told %v", waits)
	}

	c.Apply(foreign("handed-over").Label(keys.LabelSchedulerName, "berth"))
	c.ExpectPlaced("ours", "booked", "blank", "handed-over")
}

func TestPodThatChangesSchedulerIsNotBound(t *testing.T) {
	handOver := func(pod *corev1.Pod) { pod.Labels[keys.LabelSchedulerName] = "other" }
	t.Run("while it waits", func(t *testing.T) {
		c := New(t, Options{}, Pod("p", "cpu=1"))
		c.ExpectWaiting("p", model.Unschedulable)
		Edit(c, "p", handOver)
		c.Apply(Node("n", "cpu=1"))
		c.ExpectPlacements(Placements{})
	})
	t.Run("while its bind is queued", func(t *testing.T) {
		c := New(t, Options{}, Node("n", "cpu=1"), Pod("p", "cpu=1"))
		c.HoldBinds = true
		c.Drain()
		Edit(c, "p", handOver)
		c.Apply(Pod("next", "cpu=1"))
		c.Drain()
		c.HoldBinds = false
		c.ExpectPlacements(Placements{"next": "n"})
	})
}

func TestRewritesApplyOnlyWithTheirGates(t *testing.T) {
	for name, tc := range map[string]struct {
		rewrites      model.Rewrites
		pods          []Object
		with, without []string
	}{
		"the class gives a priority": {
			model.Rewrites{Priority: true},
			[]Object{
				Pod("batch", "cpu=2").Label(keys.LabelPriorityClass, "koord-batch").On("n"),
				Pod("mid", "cpu=2").Label(keys.LabelPriorityClass, "koord-mid"),
			},
			[]string{"mid"}, []string{"batch"},
		},
		"a label forbids preempting": {
			model.Rewrites{PreemptionPolicy: true},
			[]Object{Pod("low", "cpu=2").On("n"), Pod("polite", "cpu=2").Priority(10).Label(keys.LabelPreemptionPolicy, "Never")},
			[]string{"low"}, []string{"polite"},
		},
		"resources are renamed and dropped": {
			model.Rewrites{Resources: true},
			[]Object{
				Pod("resident", "cpu=2").On("n").Annotate(keys.AnnotationReplaceResources, "cpu:"),
				Pod("renamed", "cpu=1,a.io/old=1").Annotate(keys.AnnotationReplaceResources, "a.io/old:a.io/new"),
			},
			[]string{"resident", "renamed"}, []string{"resident"},
		},
	} {
		onTunedAndPlainPaths(t, name, Options{}, func(t *testing.T, options Options) {
			objects := append([]Object{Node("n", "cpu=2,a.io/new=1")}, tc.pods...)
			New(t, options, objects...).ExpectPlaced(tc.without...)
			options.Tune = func(s *model.Settings) { s.Rewrites = tc.rewrites }
			New(t, options, objects...).ExpectPlaced(tc.with...)
		})
	}
}
