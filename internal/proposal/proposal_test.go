package proposal

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/document"
	"github.com/berth/berth/internal/replica"
	"github.com/berth/berth/internal/snapshot"
)

const (
	containers = `containers: [{name: c, image: i, resources: {limits: {cpu: "2"}}}]`
	template   = `selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {` + containers + `}}`
)

func manifest(apiVersion, kind, rest string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: a}, %s}\n", apiVersion, kind, rest)
}

func propose(t *testing.T, text string) (*Proposal, error) {
	t.Helper()
	documents, err := document.Reader{MaxBytes: MaxFileBytes}.Parse("f", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return New(documents, Namespace{Name: "team", Required: true}, &snapshot.Snapshot{}, types.NamespacedName{Namespace: "team", Name: "sizes"})
}

func TestWorkloadsBecomeThePodsThatTheirControllersMake(t *testing.T) {
	for name, test := range map[string]struct{ text, pods, others string }{
		"Deployment": {manifest("apps/v1", "Deployment", `spec: {replicas: 2, `+template+`}`), "a-new-1 a-new-2", "ReplicaSet team/a-what-if"},
		"StatefulSet": {
			manifest("apps/v1", "StatefulSet", `spec: {volumeClaimTemplates: [{metadata: {name: data}}], `+template+`}`),
			"a-0", "StatefulSet team/a, PersistentVolumeClaim team/data-a-0",
		},
		"Job with few completions": {manifest("batch/v1", "Job", `spec: {parallelism: 5, completions: 2, `+template+`}`), "a-new-1 a-new-2", ""},
		"CronJob":                  {manifest("batch/v1", "CronJob", `spec: {jobTemplate: {spec: {`+template+`}}}`), "a-new-1", ""},
	} {
		t.Run(name, func(t *testing.T) {
			p, err := propose(t, test.text)
			if err != nil {
				t.Fatal(err)
			}
			var pods, others []string
			for _, pod := range p.Workloads[0].Members {
				pods = append(pods, pod.GetName())
			}
			for _, object := range p.Objects {
				others = append(others, replica.KeyOf(object).String())
			}
			if strings.Join(pods, " ") != test.pods || strings.Join(others, ", ") != test.others {
				t.Errorf("got %q and %q, want %q and %q", pods, others, test.pods, test.others)
			}
		})
	}
}

func TestPodsAreAdmittedByClassesThatComeLater(t *testing.T) {
	p, err := propose(t, manifest("v1", "Pod", `spec: {priorityClassName: a, `+containers+`}`)+manifest("scheduling.k8s.io/v1", "PriorityClass", "value: 7"))
	if err != nil {
		t.Fatal(err)
	}
	pod := p.Workloads[0].Members[0].(*corev1.Pod)
	if cpu := pod.Spec.Containers[0].Resources.Requests.Cpu(); pod.Namespace != "team" || *pod.Spec.Priority != 7 || cpu.Value() != 2 {
		t.Errorf("got namespace %q, priority %d and request %s, want team, 7 and 2", pod.Namespace, *pod.Spec.Priority, cpu)
	}
}

func TestMistakesAreNamedAndLocated(t *testing.T) {
	pod := manifest("v1", "Pod", `spec: {`+containers+`}`)
	for want, text := range map[string]string{
		`unknown field "spec.replica"`:    manifest("apps/v1", "Deployment", `spec: {replica: 2, `+template+`}`),
		"spec.replicas: cannot be read":   manifest("apps/v1", "Deployment", `spec: {replicas: many, `+template+`}`),
		"asks for 150001 pods":            manifest("apps/v1", "Deployment", `spec: {replicas: 150001, `+template+`}`),
		"spec.selector does not match":    manifest("apps/v1", "Deployment", `spec: {`+strings.Replace(template, "app: a", "app: b", 1)+`}`),
		"Job has no metadata.name":        "{apiVersion: batch/v1, kind: Job}",
		"give its pods instead":           manifest("apps/v1", "DaemonSet", "spec: {}"),
		`unknown kind "PodGroup"`:         manifest("example.com/v1", "PodGroup", "spec: {}"),
		"Pod team/a is also in":           pod + pod,
		`namespace "other" is not "team"`: strings.Replace(pod, "name: a", "name: a, namespace: other", 1),
	} {
		if _, err := propose(t, text); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "f: document ") {
			t.Errorf("got %v, want a place and %q", err, want)
		}
	}
}

func TestOnlyTheConfigMapOfTemplatesIsApplied(t *testing.T) {
	const sizes = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: sizes}, data: {data.yaml: '{}'}}\n"
	other := manifest("v1", "ConfigMap", "data: {}")
	for text, want := range map[string]int{other: 0, strings.Replace(sizes, "sizes", "sizes, namespace: blue", 1): 0, sizes: 1, other + sizes: 1} {
		p, err := propose(t, text)
		if err != nil {
			t.Fatal(err)
		}
		if dismissed := strings.Contains(fmt.Sprint(p.Notes), "no bearing"); len(p.Objects) != want || dismissed != (want == 0) {
			t.Errorf("%s: got %d objects, want %d; notes: %q", text, len(p.Objects), want, p.Notes)
		}
	}
}
