package snapshot

import (
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	coredefaults "k8s.io/kubernetes/pkg/apis/core/v1"
	resourcedefaults "k8s.io/kubernetes/pkg/apis/resource/v1"
	schedulingdefaults "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	storagedefaults "k8s.io/kubernetes/pkg/apis/storage/v1"

	"github.com/berth/berth/internal/replica"
)

// Admission does to a new object what an API server's own defaults and admission
// plugins do that bears on scheduling. It knows nothing of webhooks.
type Admission struct {
	defaults   *runtime.Scheme
	priorities map[string]*schedulingv1.PriorityClass
	runtimes   map[string]*nodev1.RuntimeClass
	limits     map[string][]*corev1.LimitRange
}

// NewAdmission admits by the classes and limit ranges among objects.
func NewAdmission(objects []replica.Object) *Admission {
	a := &Admission{
		defaults:   runtime.NewScheme(),
		priorities: map[string]*schedulingv1.PriorityClass{},
		runtimes:   map[string]*nodev1.RuntimeClass{},
		limits:     map[string][]*corev1.LimitRange{},
	}
	utilruntime.Must(errors.Join(coredefaults.RegisterDefaults(a.defaults), resourcedefaults.RegisterDefaults(a.defaults),
		schedulingdefaults.RegisterDefaults(a.defaults), storagedefaults.RegisterDefaults(a.defaults)))
	for _, class := range schedulingdefaults.SystemPriorityClasses() {
		a.priorities[class.Name] = class
	}
	for _, object := range objects {
		switch o := object.(type) {
		case *schedulingv1.PriorityClass:
			if a.priorities[o.Name] = o; o.GlobalDefault {
				a.priorities[""] = o
			}
		case *nodev1.RuntimeClass:
			a.runtimes[o.Name] = o
		case *corev1.LimitRange:
			a.limits[o.Namespace] = append(a.limits[o.Namespace], o)
		}
	}
	return a
}

// Admit edits the object in place.
func (a *Admission) Admit(object replica.Object) error {
	a.defaults.Default(object)
	switch o := object.(type) {
	case *corev1.Node:
		register(o)
	case *corev1.Pod:
		a.applyLimitRanges(o)
		return errors.Join(a.applyPriority(&o.Spec), a.applyRuntime(&o.Spec))
	}
	return nil
}

// register fills in what a kubelet would, so that a node needs only a name and a capacity.
func register(node *corev1.Node) {
	node.Labels = labels.Merge(labels.Set{corev1.LabelHostname: node.Name, corev1.LabelOSStable: "linux"}, node.Labels)
	node.Status.Allocatable = withDefaults(node.Status.Allocatable, corev1.ResourceList{corev1.ResourcePods: resource.MustParse("110")})
}

func (a *Admission) applyLimitRanges(pod *corev1.Pod) {
	for _, limitRange := range a.limits[pod.Namespace] {
		for _, item := range limitRange.Spec.Limits {
			if item.Type != corev1.LimitTypeContainer {
				continue
			}
			for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
				for i := range containers {
					r := &containers[i].Resources
					r.Requests, r.Limits = withDefaults(r.Requests, item.DefaultRequest), withDefaults(r.Limits, item.Default)
				}
			}
		}
	}
}

func withDefaults(given, defaults corev1.ResourceList) corev1.ResourceList {
	merged := corev1.ResourceList{}
	maps.Copy(merged, defaults)
	maps.Copy(merged, given)
	return merged
}

func (a *Admission) applyPriority(spec *corev1.PodSpec) error {
	class := a.priorities[spec.PriorityClassName]
	switch {
	case spec.Priority != nil:
	case class != nil:
		spec.Priority = &class.Value
		if spec.PreemptionPolicy == nil {
			spec.PreemptionPolicy = class.PreemptionPolicy
		}
	case spec.PriorityClassName != "":
		return fmt.Errorf("spec.priorityClassName: PriorityClass %q does not exist", spec.PriorityClassName)
	}
	return nil
}

func (a *Admission) applyRuntime(spec *corev1.PodSpec) error {
	if spec.RuntimeClassName == nil {
		return nil
	}
	class := a.runtimes[*spec.RuntimeClassName]
	if class == nil {
		return fmt.Errorf("spec.runtimeClassName: RuntimeClass %q does not exist", *spec.RuntimeClassName)
	}
	if class.Overhead != nil {
		spec.Overhead = class.Overhead.PodFixed
	}
	if rules := class.Scheduling; rules != nil {
		spec.NodeSelector = labels.Merge(spec.NodeSelector, rules.NodeSelector)
		spec.Tolerations = append(spec.Tolerations, rules.Tolerations...)
	}
	return nil
}
