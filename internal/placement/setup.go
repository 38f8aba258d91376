package placement

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// SharedClaims lets the members of one job share a device claim that is not allocated yet.
type SharedClaims struct{ allocating sets.Set[types.UID] }

// NewSharedClaims knows of no claim yet.
func NewSharedClaims() *SharedClaims { return &SharedClaims{allocating: sets.New[types.UID]()} }

// Setup is the volumes and devices that were set aside, in memory, for a pod.
type Setup struct {
	plugins framework.Framework
	state   *framework.CycleState
	pod     *corev1.Pod
	devices *devices
	claims  []podClaim
}

// reserve returns nil if the pod needs nothing done before it is bound.
func (d *decision) reserve(ctx context.Context, state *framework.CycleState, nodeName string) (*Setup, error) {
	placed := *d.Subject.object
	placed.Spec.NodeName = nodeName
	setup := &Setup{plugins: d.profile.framework, state: state, pod: &placed, devices: d.devices, claims: d.claims}
	if err := d.joinAllocations(); err != nil {
		return nil, err
	}

	status := setup.plugins.RunReservePluginsReserve(ctx, state, setup.pod, nodeName)
	if status.IsSuccess() {
		d.noteAllocations()
		status = setup.plugins.RunPreBindPreFlights(ctx, state, setup.pod, nodeName)
	}
	switch {
	case status.IsSkip():
		return nil, nil
	case status.IsSuccess():
		return setup, nil
	}
	setup.Cancel(ctx)
	return nil, status.AsError()
}

// Cancel gives back what was set aside, for a setup that has not run. It writes
// nothing: the context that it gives the plugins has ended, which keeps them
// from the API server.
func (s *Setup) Cancel(ctx context.Context) {
	ended, end := context.WithCancel(klog.NewContext(ctx, logr.Discard()))
	end()
	s.plugins.RunReservePluginsUnreserve(ended, s.state, s.pod, s.pod.Spec.NodeName)
}

// Run binds the volumes and allocates the devices, and waits until they are
// ready, which can take minutes. It may be called from any goroutine.
func (s *Setup) Run(ctx context.Context) error {
	for _, claim := range s.claims {
		if err := s.devices.reserve(ctx, claim, s.pod); err != nil {
			return fmt.Errorf("reserving resource claim %q: %w", claim.copy.Name, err)
		}
	}
	return s.plugins.RunPreBindPlugins(ctx, s.state, s.pod.DeepCopy(), s.pod.Spec.NodeName).AsError()
}

// Undo gives back what it can, for a pod that will not be bound after all. That
// includes the devices of the claims that no other pod uses.
func (s *Setup) Undo(ctx context.Context) {
	s.plugins.RunReservePluginsUnreserve(ctx, s.state, s.pod, s.pod.Spec.NodeName)
	for _, claim := range s.claims {
		if err := s.devices.release(ctx, claim.copy, s.pod, nil); err != nil {
			klog.FromContext(ctx).Error(err, "Could not give back the devices of a pod that was not bound", "pod", klog.KObj(s.pod))
		}
	}
}

// String names what the pod waits for.
func (s *Setup) String() string {
	var awaited []string
	for i := range s.pod.Spec.Volumes {
		switch volume := &s.pod.Spec.Volumes[i]; {
		case volume.PersistentVolumeClaim != nil:
			awaited = append(awaited, fmt.Sprintf("volume claim %q", volume.PersistentVolumeClaim.ClaimName))
		case volume.Ephemeral != nil:
			awaited = append(awaited, fmt.Sprintf("volume claim %q", ephemeral.VolumeClaimName(s.pod, volume)))
		}
	}
	for _, claim := range s.pod.Spec.ResourceClaims {
		awaited = append(awaited, fmt.Sprintf("resource claim %q", claim.Name))
	}
	if len(awaited) == 0 {
		return "its devices"
	}
	return strings.Join(awaited, ", ")
}

// cleanupFor returns the call that frees a device claim which is allocated
// where the pod cannot go.
func (d *decision) cleanupFor(state *framework.CycleState) func(context.Context) error {
	plugins, pod := d.profile.framework, d.Subject.object
	return func(ctx context.Context) error {
		if _, status := plugins.RunPostFilterPlugins(ctx, state, pod, framework.NewDefaultNodeToStatus()); !status.IsSuccess() && !status.IsRejected() {
			klog.FromContext(ctx).Error(status.AsError(), "Could not free a resource claim", "pod", klog.KObj(pod))
		}
		// The state is of no use for another try. The pod's next attempt makes a new one.
		return nil
	}
}
