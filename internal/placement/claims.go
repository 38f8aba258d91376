package placement

import (
	"context"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
)

// Upstream's plugin cannot have several pods wait for one allocation: in PreBind all
// but the first find the claim "allocated elsewhere", and Reserve mixes up the shared
// allocation with a pod's own. So the plugin is given a private copy of each claim.
// To later members of a job, that copy is allocated already. Before PreBind the claim
// is written and the copy brought up to date, so the plugin has nothing left to write.

// podClaim is a ResourceClaim, as one pod's query sees it.
type podClaim struct {
	// copy is what the plugin's state points to.
	copy *resourcev1.ResourceClaim
	// pending is the allocation that has been set aside and not written yet, if any.
	pending *resourcev1.AllocationResult
}

// claimsOf yields the pod's claims that exist, by their index in its spec. One that was
// made for its PodGroup is shared like any that has a name.
func (d *devices) claimsOf(pod *corev1.Pod) iter.Seq2[int, *resourcev1.ResourceClaim] {
	return func(yield func(int, *resourcev1.ResourceClaim) bool) {
		for i := range pod.Spec.ResourceClaims {
			name, generated, err := resourceclaim.Name(pod, &pod.Spec.ResourceClaims[i])
			if err != nil || name == nil {
				continue
			}
			claim, err := d.tracker.Get(pod.Namespace, *name)
			if err != nil || generated && resourceclaim.IsForPod(pod, claim, true) != nil {
				continue
			}
			if !yield(i, claim) {
				return
			}
		}
	}
}

// copyClaims returns the pod for PreFilter, in which each claim's name is that of its copy.
func (q *query) copyClaims(ctx context.Context) *corev1.Pod {
	if len(q.Subject.object.Spec.ResourceClaims) == 0 || q.profile.filters[names.DynamicResources] == nil {
		return q.Subject.object
	}
	pod := *q.Subject.object
	pod.Spec.ResourceClaims = slices.Clone(pod.Spec.ResourceClaims)
	clear(q.devices.copies)
	for i, stored := range q.devices.claimsOf(q.Subject.object) {
		name := copyPrefix + stored.Name
		pod.Spec.ResourceClaims[i] = corev1.PodResourceClaim{Name: pod.Spec.ResourceClaims[i].Name, ResourceClaimName: &name}
		if q.devices.copies[name] != nil {
			continue
		}
		claim := podClaim{copy: new(*stored)}
		if stored.Status.Allocation == nil && q.Shared != nil && q.Shared.allocating.Has(stored.UID) {
			claim.pending = q.devices.tracker.GetPendingAllocation(stored.UID)
			claim.copy.Status.Allocation = claim.pending
		}
		if q.Pack && claim.copy.Status.Allocation == nil {
			claim.copy.Spec = q.devices.frugalFirst(ctx, &stored.Spec)
		}
		q.claims, q.devices.copies[name] = append(q.claims, claim), claim.copy
	}
	return &pod
}

// sharesAllocation reports whether the pod counts on an earlier member's allocation.
func (q *query) sharesAllocation() bool {
	return slices.ContainsFunc(q.claims, func(claim podClaim) bool { return claim.pending != nil })
}

// joinAllocations counts the pod among those that earlier members' allocations are
// set aside for. Unreserve undoes it.
func (q *query) joinAllocations() error {
	for _, claim := range q.claims {
		if claim.pending != nil {
			if err := q.devices.tracker.SignalClaimPendingAllocation(claim.copy.UID, claim.copy); err != nil {
				return err
			}
		}
	}
	return nil
}

// noteAllocations offers what Reserve has set aside to the job's later members.
func (q *query) noteAllocations() {
	for i, claim := range q.claims {
		if claim.copy.Status.Allocation == nil {
			q.claims[i].pending = q.devices.tracker.GetPendingAllocation(claim.copy.UID)
			if q.Shared != nil {
				q.Shared.allocating.Insert(claim.copy.UID)
			}
		}
	}
}

// copyPrefix begins the name of a claim's copy. No object's name can, so the plugin's
// other goroutines never look at the copies.
const copyPrefix = "/"

// pluginClaims is the claims as the plugins see them, with the copies.
type pluginClaims struct {
	fwk.ResourceClaimTracker
	copies map[string]*resourcev1.ResourceClaim
}

func (p pluginClaims) Get(namespace, name string) (*resourcev1.ResourceClaim, error) {
	if strings.HasPrefix(name, copyPrefix) && p.copies[name] != nil {
		return p.copies[name], nil
	}
	return p.ResourceClaimTracker.Get(namespace, name)
}
