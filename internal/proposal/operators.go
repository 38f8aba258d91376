package proposal

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	strictjson "sigs.k8s.io/json"

	"github.com/berth/berth/internal/document"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
)

// operatorJob is a custom resource from which an operator makes pods. Its type has only
// the fields that bear on scheduling.
type operatorJob interface {
	metav1.Object
	// expand adds what the operator would create.
	expand(*builder, *Workload) error
}

// operatorKind is a kind of operatorJob.
type operatorKind struct {
	schema.GroupKind
	versions []string
	// decode returns apart the fields that are unknown or repeated.
	decode func([]byte) (job operatorJob, strict []error, err error)
	// owns reports whether a pod comes from the object of that name in its namespace.
	owns func(name string, pod *corev1.Pod) bool
	// unread names the fields, at any depth, that have no bearing on scheduling.
	unread []string
}

// operatorKinds is never modified.
var operatorKinds = []*operatorKind{jobSetKind, leaderWorkerSetKind, pyTorchJobKind, mpiJobKind, rayClusterKind, rayJobKind}

// OperatorKinds lists the custom resources whose pods are known.
func OperatorKinds() []model.Kind {
	names := make([]model.Kind, len(operatorKinds))
	for i, kind := range operatorKinds {
		names[i] = model.Kind(kind.Kind)
	}
	return names
}

// MadeByOperator reports whether a pod comes from the object of one of the [OperatorKinds]
// that has this name in the pod's namespace.
func MadeByOperator(pod *corev1.Pod, kind model.Kind, name string) bool {
	return slices.ContainsFunc(operatorKinds, func(k *operatorKind) bool { return k.Kind == string(kind) && k.owns(name, pod) })
}

func controlledBy(pod *corev1.Pod, kind, name string) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == kind && owner.Name == name
}

func operatorKindFor(given schema.GroupVersionKind) *operatorKind {
	for _, kind := range operatorKinds {
		if kind.GroupKind == given.GroupKind() && slices.Contains(kind.versions, given.Version) {
			return kind
		}
	}
	return nil
}

func decodeAs[T any, P interface {
	*T
	operatorJob
}](data []byte) (job operatorJob, strict []error, err error) {
	into := new(T)
	err = model.DecodeJSON(data, into, func(data []byte, into any) (err error) {
		strict, err = strictjson.UnmarshalStrict(data, into)
		return err
	})
	return P(into), strict, err
}

func (b *builder) addOperatorJob(job operatorJob, d document.Document) error {
	workload := Workload{Object: keyOf(model.Kind(d.Kind), job)}
	if err := b.checkNamespace(job.GetNamespace()); err != nil {
		return err
	}
	job.SetUID(uidFor(workload.Object))
	if err := job.expand(b, &workload); err != nil {
		return err
	}
	// The scheduler reads some of these kinds itself, for the size of their gangs.
	if kind := kinds.For(d.GroupVersionKind()); kind != nil {
		owner := kind.DecodeParts(d.JSON, d.GroupVersionKind().Version).Object
		owner.SetNamespace(job.GetNamespace())
		owner.SetName(job.GetName())
		owner.SetUID(job.GetUID())
		b.Objects = append(b.Objects, owner)
	}
	b.addWorkload(workload, job)
	return nil
}

// atLeast refuses a number that the operator would.
func atLeast(workload *Workload, field string, value, least int32) error {
	if value < least {
		return fmt.Errorf("%s: %s is %d, and must be at least %d", workload.Object, field, value, least)
	}
	return nil
}
