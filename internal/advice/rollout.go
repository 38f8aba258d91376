package advice

import (
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/proposal"
	"github.com/berth/berth/internal/replica"
)

// rollout replaces the pods of a Deployment as its controller would. A pod counts as
// available once it has a node.
type rollout struct {
	proposal.Rollout
	workload Object
	replicas int
	// uncreated are new pods, and starting those that exist and have no node.
	uncreated []replica.Object
	starting  []Object
	// running and idle are the old pods with a node and without, youngest last.
	running, idle []Object
	// evictions is how many there had been when the old pods were last sorted so.
	evictions int
	// looksSame is set if the template may not have changed, so that nothing would be rolled.
	looksSame bool
}

// unchangedDeployments has those that are taken to be so, and how each would hang if it were not.
type unchangedDeployments map[Object]string

func newRollout(w proposal.Workload, old []*model.Pod, looksSame bool) *rollout {
	r := &rollout{Rollout: *w.Rollout, workload: w.Object, replicas: len(w.Members), uncreated: w.Members, looksSame: looksSame}
	for _, pod := range old {
		r.idle = append(r.idle, replica.KeyFor(pod.Ref))
	}
	return r
}

// step does what the controller can do now, and reports whether that was anything.
func (r *rollout) step(sim *simulation) bool {
	a, done := sim.advisor, sim.done
	hasNode := func(key Object) bool { return runs(a.replica.Member(key)) }
	r.starting = slices.DeleteFunc(r.starting, hasNode)
	if len(r.idle) > 0 || r.evictions < len(done.evictions) {
		old := slices.Concat(r.running, r.idle)
		r.idle, r.evictions = slices.DeleteFunc(slices.Clone(old), hasNode), len(done.evictions)
		r.running = slices.DeleteFunc(old, func(key Object) bool { return !hasNode(key) })
	}

	created := r.replicas - len(r.uncreated)
	spare := min(r.old()+created-len(r.starting)-(r.replicas-r.MaxUnavailable), r.old())
	for range spare {
		from := &r.running
		if len(r.idle) > 0 {
			from = &r.idle
		}
		last := len(*from) - 1
		a.replica.Delete((*from)[last])
		*from = (*from)[:last]
	}

	more := max(min(r.replicas+r.MaxSurge-r.old()-created, len(r.uncreated)), 0)
	for _, pod := range r.uncreated[:more] {
		sim.create(pod)
		r.starting = append(r.starting, replica.KeyOf(pod))
	}
	r.uncreated = r.uncreated[more:]
	return spare > 0 || more > 0
}

func (r *rollout) old() int { return len(r.running) + len(r.idle) }

// conclude is called when nothing moves any more.
func (r *rollout) conclude(uncreated map[Object]*Obstacle, found problems, unchanged unchangedDeployments) {
	obstacle := &Obstacle{Kind: ByOperator, Summary: "it is created only once the rollout gets further"}
	for _, pod := range r.uncreated {
		uncreated[replica.KeyOf(pod)] = obstacle
	}
	if r.old() == 0 {
		return
	}
	fault := model.Fault{Field: "spec.strategy", Blocking: true, Problem: fmt.Sprintf(
		"the rollout would hang with %d of %s running and %s left, because a new pod has no place and maxUnavailable (%d) lets no more old ones go. "+
			"If the old pods are in its way, raise maxUnavailable or use the strategy Recreate",
		r.replicas-len(r.uncreated)-len(r.starting), model.Count(r.replicas, "new pod"), model.Count(r.old(), "old pod"), r.MaxUnavailable)}
	found[fault] = append(found[fault], r.workload)
	if r.looksSame {
		unchanged[r.workload] = fault.Problem
	}
}

func (u unchangedDeployments) warn(found problems) {
	for workload, hang := range u {
		fault := model.Fault{Field: "spec.strategy", Problem: "if its template has changed, " + hang}
		found[fault] = append(found[fault], workload)
	}
}

// looksSame reports whether a Deployment's new pods are like its old ones.
// A snapshot has only the part of a pod that scheduling reads, so this is a guess.
func (a *Advisor) looksSame(w proposal.Workload, old []*model.Pod) bool {
	if w.Object.Kind != KindDeployment || len(w.Members) == 0 {
		return false
	}
	next := a.config.Settings.ParsePod(w.Members[0].(*corev1.Pod))
	return !slices.ContainsFunc(old, func(pod *model.Pod) bool {
		x, y := &pod.Object.Spec, &next.Object.Spec
		for key, value := range next.Object.Labels {
			if key != appsv1.DefaultDeploymentUniqueLabelKey && pod.Object.Labels[key] != value {
				return true
			}
		}
		return pod.Profile != next.Profile || pod.Priority != next.Priority || !maps.Equal(pod.Requests, next.Requests) ||
			!maps.Equal(x.NodeSelector, y.NodeSelector) || !equality.Semantic.DeepEqual(x.Affinity, y.Affinity) ||
			!slices.EqualFunc(x.Containers, y.Containers, func(c, d corev1.Container) bool { return c.Image == d.Image }) ||
			!slices.EqualFunc(x.TopologySpreadConstraints, y.TopologySpreadConstraints, spreadsAlike) || addsToleration(x, y)
	})
}

// spreadsAlike leaves out the selector, to which a server may have added.
func spreadsAlike(x, y corev1.TopologySpreadConstraint) bool {
	return x.TopologyKey == y.TopologyKey && x.MaxSkew == y.MaxSkew && x.WhenUnsatisfiable == y.WhenUnsatisfiable
}

// addsToleration looks one way only, since a server gives pods tolerations that their template lacks.
func addsToleration(old, next *corev1.PodSpec) bool {
	return slices.ContainsFunc(next.Tolerations, func(added corev1.Toleration) bool {
		byDefault := added.Key == corev1.TaintNodeNotReady || added.Key == corev1.TaintNodeUnreachable
		return !byDefault && !slices.ContainsFunc(old.Tolerations, func(had corev1.Toleration) bool { return had.MatchToleration(&added) })
	})
}
