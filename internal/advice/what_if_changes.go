package advice

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/proposal"
	"github.com/berth/berth/internal/replica"
)

func (sim *simulation) addNodes(all []NodeCopies) {
	added := map[string]int{}
	for _, copies := range all {
		sim.note(sim.advisor.notesOnDomain(copies.Domain)...)
		sim.advisor.addNodes(copies, added[copies.Like])
		added[copies.Like] += copies.Count
	}
}

// propose applies what would exist at once, and leaves the rest to stages and rollouts.
func (sim *simulation) propose(p *proposal.Proposal) {
	a := sim.advisor
	sim.note(p.Notes...)
	for _, object := range p.Objects {
		if object.GetUID() != "" {
			a.replica.Delete(replica.KeyOf(object))
		}
		a.replica.Apply(object.DeepCopyObject().(replica.Object))
	}
	note := func(w proposal.Workload, format string, args ...any) {
		sim.note(fmt.Sprintf("%s exists: %s.", w.Object, fmt.Sprintf(format, args...)))
	}
	for _, w := range p.Workloads {
		later := sets.New[replica.Object]()
		switch old := a.presentPods(w.Object); {
		case len(old) == 0:
		case sim.unchanged[w.Object] != "":
			note(w, "it is taken to be unchanged, since its pods look the same")
			w.Members = nil
		case len(w.Members) != len(old) && a.looksSame(w, old):
			note(w, "it is taken to be scaled from %d to %d, since its pods look the same", len(old), len(w.Members))
			kept := min(len(old), len(w.Members))
			a.deleteAll(old[kept:])
			w.Members = w.Members[kept:]
		case w.Rollout != nil:
			note(w, "it is rolled, with maxSurge %d and maxUnavailable %d", w.Rollout.MaxSurge, w.Rollout.MaxUnavailable)
			sim.rollouts = append(sim.rollouts, newRollout(w, old, a.looksSame(w, old)))
			later.Insert(w.Members...)
		default:
			note(w, "what it has now is taken to be deleted first")
			a.deleteAll(old)
		}
		for _, s := range w.Stages {
			sim.stages = append(sim.stages, stage{Stage: s, workload: w.Object})
			for _, pod := range s.Pods {
				later.Insert(pod)
			}
		}
		sim.submit(w.Object, w.Members, later)
	}
}

// presentPods returns what a workload has that is unfinished. As a controller would delete
// them, those without a node and then the youngest come last.
func (a *Advisor) presentPods(workload Object) (pods []*model.Pod) {
	candidates := a.members
	// A file may list thousands of pods, each of which can replace only its namesake.
	if workload.Kind == model.KindPod || workload.Kind == model.KindReservation {
		candidates = []*model.Pod{a.replica.Member(workload)}
	}
	for _, pod := range candidates {
		if pod != nil && !pod.Finished && a.belongs(pod, workload) && (!pod.Terminating || workload.Kind != KindDeployment) {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(x, y *model.Pod) int {
		if x.Pending() != y.Pending() {
			// No name sorts before any other.
			return cmp.Compare(y.NodeName, x.NodeName)
		}
		return cmp.Or(x.Created.Compare(y.Created), cmp.Compare(x.Name, y.Name))
	})
	return pods
}

func (a *Advisor) deleteAll(pods []*model.Pod) {
	for _, pod := range pods {
		a.replica.Delete(replica.KeyFor(pod.Ref))
	}
}

func (sim *simulation) removeNodes(names []string) {
	a := sim.advisor
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		node, _ := a.engine.ViewNode(name)
		a.replica.Delete(nodeKey(name))
		var displaced []replica.Object
		for _, claim := range node.Claims {
			stored, isPod := a.replica.Object(replica.KeyFor(claim.Pod.Ref)).(*corev1.Pod)
			switch {
			case claim.Pod.Span().Exists() && claim.Kept:
				booking := claim.Pod.Reservation.Object.DeepCopy()
				booking.Status = schedulingv1alpha1.ReservationStatus{}
				displaced = append(displaced, booking)
			case claim.Pod.Reservation != nil && !claim.Kept:
				sim.note(fmt.Sprintf("Reservation %s is lost with node %s.", claim.Pod.Name, name))
			case !isPod || stored.Spec.NodeName != name:
			case comesWithNode(claim.Pod) || claim.Pod.Terminating:
				a.replica.Delete(replica.KeyOf(stored))
			default:
				pod := stored.DeepCopy()
				pod.Spec.NodeName, pod.Status = "", corev1.PodStatus{ResourceClaimStatuses: pod.Status.ResourceClaimStatuses}
				displaced = append(displaced, pod)
			}
		}
		sim.submit(nodeKey(name), displaced, nil)
	}
}

// submit adds a workload, and creates its members but for the later ones.
func (sim *simulation) submit(object Object, members []replica.Object, later sets.Set[replica.Object]) {
	workload := Workload{Object: object, Members: []Fate{}}
	for _, member := range members {
		if !later.Has(member) {
			sim.create(member)
		}
		workload.Members = append(workload.Members, Fate{Object: replica.KeyOf(member)})
	}
	sim.forecast.Workloads = append(sim.forecast.Workloads, workload)
}

// create makes a member that is younger than all that exists, and is Berth's.
func (sim *simulation) create(member replica.Object) {
	a := sim.advisor
	created, key := member.DeepCopyObject().(replica.Object), replica.KeyOf(member)
	created.SetCreationTimestamp(metav1.NewTime(a.Now().Add(time.Nanosecond)))
	a.replica.Delete(key)
	a.replica.Apply(created)
	if pod := a.replica.Member(key); pod.Pending() && !a.answersTo(pod.Profile) {
		a.editMember(pod.Ref, Change{Action: SetSchedulerName, Name: a.ownName()}.editPod)
		sim.note(fmt.Sprintf("Berth does not answer to the scheduler name %q. What gives that name is shown as if it gave %q.", pod.Profile, a.ownName()))
	} else if pod.NodeName != "" {
		sim.note("A pod with spec.nodeName does not go through the scheduler, so its node is not checked.")
	}
}
