package placement

import (
	"encoding/binary"
	"maps"
	"unique"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	schedulerutil "k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/berth/berth/internal/device"
	"github.com/berth/berth/internal/load"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/numa"
)

// Subject is a waiting pod, with all that placement can work out from it alone.
type Subject struct {
	Pod *model.Pod

	maintenance *maintenance
	profile     *profile
	object      *corev1.Pod
	info        *framework.PodInfo
	// weighed is the requests as NodeResourcesFit scores them.
	weighed         model.Resources
	needs, extended []corev1.ResourceName
	ports           []corev1.ContainerPort
	images          []string
	demand          load.Demand
	cards           device.Demand
	cpus            numa.Demand
	extenders       []extender

	hint hint
	pool model.PoolName

	// features are those that its node must declare.
	features   string
	usesClaims bool
	tunable    bool
	shape      shapeKey
}

// classKey is shared by pods that select and tolerate the same nodes.
type classKey struct {
	profile *profile
	rules   unique.Handle[string]
}

// shapeKey is shared by pods of a class that also need the same of a node.
type shapeKey struct {
	class classKey
	needs string
	// byDevices has the requests that a device class may meet at present.
	byDevices string
	packing   device.Packing
	closure   closure
}

// Prepare returns the subject for a pod of one of the placer's profiles, in the pool that
// it is assigned to.
func (p *Placer) Prepare(pod *model.Pod) *Subject {
	s := &Subject{Pod: pod, profile: p.profiles[pod.Profile], object: pod.Object, maintenance: &p.mirror.maintenance}
	if pod.Reservation != nil {
		s.object = requesting(pod.Object, pod.Requests)
	}
	s.keepToPool(p.ledger.Quotas.Assigned(pod.UID))
	s.weighed = s.weigh()
	s.listNeeds()
	s.ports = schedulerutil.GetHostPorts(s.object)
	s.images = imagesOf(&s.object.Spec)
	s.extenders = p.extendersFor(s.object)
	s.hint = newHint(pod.Hint, s.profile.features.MaxHintNodes)
	if s.profile.features.Load {
		s.demand = p.ledger.Load.Demand(pod)
	}
	s.cards = p.ledger.Devices.Demand(pod, s.profile.features.Devices)
	s.cpus = p.ledger.CPUs.Demand(pod, s.profile.features.CPUs)

	s.usesClaims = usesStorage(s.object) || len(s.object.Spec.ResourceClaims) > 0

	var termsErr, featuresErr error
	s.info, termsErr = framework.NewPodInfo(s.object)
	s.features, featuresErr = featuresOf(s.object)
	s.tunable = termsErr == nil && featuresErr == nil && s.profile.covered && podCovered(s.object)
	s.shape = shapeKey{class: classKey{s.profile, unique.Make(nodeRulesOf(&s.object.Spec))}, needs: s.needsKey()}
	return s
}

func (s *Subject) weigh() model.Resources {
	if s.Pod.Reservation != nil || s.object.Spec.Resources != nil {
		// Upstream scores an incoming pod by its containers alone.
		return model.ResourcesOf(resourcehelper.PodRequests(s.object, resourcehelper.PodResourcesOptions{
			SkipPodLevelResources: true, NonMissingContainerRequests: model.MinimumWeight(),
		}))
	}
	weighed := maps.Clone(s.Pod.Requests)
	weighed[corev1.ResourceCPU], weighed[corev1.ResourceMemory] = s.Pod.Weight.CPU, s.Pod.Weight.Memory
	return weighed
}

// Needs is what must be free on a node, the pod's own slot included.
func (p *Placer) Needs(s *Subject) model.Resources {
	needs := model.Resources{}
	for _, need := range s.lineUp(p.ledger, p.devices) {
		needs[need.name] = need.amount
	}
	return needs
}

// DependsOnNeighbours reports whether pods on other nodes can rule out a node.
func (p *Placer) DependsOnNeighbours(s *Subject) bool {
	return len(s.info.RequiredAffinityTerms)+len(s.info.RequiredAntiAffinityTerms)+
		len(s.object.Spec.TopologySpreadConstraints)+len(s.profile.spreadArgs.DefaultConstraints) > 0 || p.volumes.needsSoleUse(s.object)
}

// HasPodAffinity reports whether the pod requires other pods near it.
func (s *Subject) HasPodAffinity() bool { return len(s.info.RequiredAffinityTerms) > 0 }

// UsesClaims reports whether the pod has volumes or resource claims that bear on its node.
func (s *Subject) UsesClaims() bool { return s.usesClaims }

// requesting returns a copy of pod that requests exactly the given room. A
// Reservation may reserve more or less than its template asks for.
func requesting(pod *corev1.Pod, room model.Resources) *corev1.Pod {
	copied := pod.DeepCopy()
	copied.Spec.Resources, copied.Spec.Overhead = nil, nil
	for _, containers := range [][]corev1.Container{copied.Spec.InitContainers, copied.Spec.Containers} {
		for i := range containers {
			containers[i].Resources = corev1.ResourceRequirements{}
		}
	}
	if len(copied.Spec.Containers) > 0 {
		copied.Spec.Containers[0].Resources.Requests = room.List()
	}
	return copied
}

func nodeRulesOf(spec *corev1.PodSpec) string {
	rules := corev1.PodSpec{NodeSelector: spec.NodeSelector, Tolerations: spec.Tolerations}
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		rules.Affinity = &corev1.Affinity{NodeAffinity: spec.Affinity.NodeAffinity}
	}
	// The generated encoder sorts map keys, and cannot fail on these fields.
	encoded, _ := rules.Marshal()
	return string(encoded)
}

func (s *Subject) needsKey() string {
	key := make([]byte, 0, 128)
	text := func(value string) { key = append(binary.AppendVarint(key, int64(len(value))), value...) }
	number := func(value int64) { key = binary.AppendVarint(key, value) }

	for _, amounts := range []model.Resources{s.Pod.Requests, s.weighed} {
		number(int64(len(amounts)))
		for _, name := range amounts.Names() {
			text(string(name))
			number(amounts[name])
		}
	}
	number(int64(len(s.ports)))
	for _, port := range s.ports {
		text(port.HostIP)
		text(string(port.Protocol))
		number(int64(port.HostPort))
	}
	if s.Pod.Span().Exists() {
		text("booking")
	}
	switch pod := s.Pod; {
	case pod.Placeholder != nil:
		text("placeholder")
	case pod.Reservation == nil:
		text("pod")
	case pod.Reservation.Policy == "":
		// A tenant's placeholders are in the way only of its own Reservations.
		text("reservation in " + pod.Object.Namespace)
	default:
		text("reservation:" + string(pod.Reservation.Policy))
	}
	return string(s.demand.AppendKey(s.cpus.AppendKey(s.cards.AppendKey(key))))
}
