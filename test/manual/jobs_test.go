package manual

import (
	"io/fs"
	"regexp"
	"slices"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// workload has what decides, in each kind of job, whether an eviction fails it.
type workload struct {
	Kind string
	Spec struct {
		batchv1.JobSpec
		JobTemplate         batchv1.JobTemplateSpec
		ReplicatedJobs      []struct{ Template batchv1.JobTemplateSpec }
		RunPolicy           struct{ BackoffLimit *int32 }
		PytorchReplicaSpecs map[string]struct{ RestartPolicy corev1.RestartPolicy }
	}
}

func (w workload) survivesEviction() bool {
	allowsRetries := func(limit *int32) bool { return limit != nil && *limit > 0 }
	switch spec := w.Spec; w.Kind {
	case "Job":
		return ignoresEvictions(spec.JobSpec)
	case "CronJob":
		return ignoresEvictions(spec.JobTemplate.Spec)
	case "JobSet":
		for _, job := range spec.ReplicatedJobs {
			if !ignoresEvictions(job.Template.Spec) {
				return false
			}
		}
		return true
	case "PyTorchJob":
		for _, role := range spec.PytorchReplicaSpecs {
			if role.RestartPolicy != corev1.RestartPolicyOnFailure {
				return false
			}
		}
		return spec.RunPolicy.BackoffLimit == nil
	case "MPIJob":
		return allowsRetries(spec.RunPolicy.BackoffLimit)
	case "RayJob":
		return allowsRetries(spec.BackoffLimit)
	default:
		return false
	}
}

// ignoresEvictions looks at the first rule only, since the first that matches a pod decides.
func ignoresEvictions(job batchv1.JobSpec) bool {
	if job.PodFailurePolicy == nil || len(job.PodFailurePolicy.Rules) == 0 || job.Template.Spec.RestartPolicy != corev1.RestartPolicyNever {
		return false
	}
	rule := job.PodFailurePolicy.Rules[0]
	return rule.Action == batchv1.PodFailurePolicyActionIgnore &&
		slices.ContainsFunc(rule.OnPodConditions, func(c batchv1.PodFailurePolicyOnPodConditionsPattern) bool {
			return c.Type == corev1.DisruptionTarget && c.Status != corev1.ConditionFalse
		})
}

func TestEveryJobSurvivesAnEviction(t *testing.T) {
	manifests := map[string]string{}
	files, err := fs.Glob(repository(), "examples/*/*.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		text, err := fs.ReadFile(repository(), file)
		if err != nil {
			t.Fatal(err)
		}
		manifests[file] = string(text)
	}
	for _, page := range allPages(t) {
		for _, block := range page.Blocks {
			if block.Language == "yaml" {
				manifests[page.Path] += "---\n" + block.Text
			}
		}
	}
	separator, isJob := regexp.MustCompile(`(?m)^---$`), regexp.MustCompile(`(?m)^kind: \w*Job(Set)?$`)
	jobs := 0
	for file, text := range manifests {
		for _, document := range separator.Split(text, -1) {
			if !isJob.MatchString(document) {
				continue
			}
			jobs++
			var job workload
			if err := yaml.Unmarshal([]byte(document), &job); err != nil {
				t.Errorf("%s: %v", file, err)
			} else if !job.survivesEviction() {
				t.Errorf("%s: an eviction may fail this %s:\n%s", file, job.Kind, document)
			}
		}
	}
	if jobs == 0 {
		t.Error("found no job")
	}
}
