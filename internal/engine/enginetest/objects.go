package enginetest

import (
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/api/keys"
	quotav1alpha1 "github.com/berth/berth/api/quota/v1alpha1"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
)

// NodeBuilder is a node in the making.
type NodeBuilder struct{ *corev1.Node }

// Node returns a node with a hostname label and, unless given, room for 110 pods.
func Node(name, allocatable string) NodeBuilder {
	node := &corev1.Node{ObjectMeta: clusterWide(name)}
	node.Labels[corev1.LabelHostname] = name
	node.Status.Allocatable = Amounts("pods=110," + allocatable)
	return NodeBuilder{node}
}

// With applies any edit.
func (b NodeBuilder) With(edit func(*corev1.Node)) NodeBuilder {
	edit(b.Node)
	return b
}

// Label sets a label.
func (b NodeBuilder) Label(key, value string) NodeBuilder {
	b.Labels[key] = value
	return b
}

// ReservationBuilder is a Reservation in the making.
type ReservationBuilder struct {
	*schedulingv1alpha1.Reservation
}

// Reservation returns one that is named and shaped like template, and is owned
// by the pods with the given labels.
func Reservation(template PodBuilder, ownerLabels string) ReservationBuilder {
	r := &schedulingv1alpha1.Reservation{ObjectMeta: clusterWide(template.Name)}
	r.Spec.Template = &corev1.PodTemplateSpec{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: template.Namespace, Labels: maps.Clone(template.Labels), Annotations: maps.Clone(template.Annotations),
	}}
	r.Spec.Owners = []schedulingv1alpha1.ReservationOwner{{LabelSelector: &metav1.LabelSelector{MatchLabels: Pairs(ownerLabels)}}}
	r.Spec.TTL = &metav1.Duration{Duration: 24 * time.Hour}
	r.Status.Phase = schedulingv1alpha1.ReservationPending
	return ReservationBuilder{r}
}

// With applies any edit.
func (b ReservationBuilder) With(edit func(*schedulingv1alpha1.Reservation)) ReservationBuilder {
	edit(b.Reservation)
	return b
}

// Label sets a label.
func (b ReservationBuilder) Label(key, value string) ReservationBuilder {
	b.Labels[key] = value
	return b
}

// Reusable lets it have any number of owners, under the given policy.
func (b ReservationBuilder) Reusable(policy schedulingv1alpha1.AllocatePolicy) ReservationBuilder {
	b.Spec.AllocateOnce, b.Spec.AllocatePolicy = ptr.To(false), policy
	return b
}

// PodGroup returns a PodGroup.
func PodGroup(name string, minimum int32) *sigsv1alpha1.PodGroup {
	return &sigsv1alpha1.PodGroup{ObjectMeta: namespaced(name), Spec: sigsv1alpha1.PodGroupSpec{MinMember: minimum}}
}

// Budget returns a PodDisruptionBudget that lets so many of the pods with the labels go.
func Budget(name, labels string, allowed int32) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: namespaced(name),
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: Pairs(labels)}},
		Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed},
	}
}

// QuotaBuilder is an ElasticQuota in the making.
type QuotaBuilder struct{ *sigsv1alpha1.ElasticQuota }

// Quota returns a leaf at the top of the tree.
func Quota(name, minimum, maximum string) QuotaBuilder {
	return QuotaBuilder{&sigsv1alpha1.ElasticQuota{
		ObjectMeta: namespaced(name),
		Spec:       sigsv1alpha1.ElasticQuotaSpec{Min: Amounts(minimum), Max: Amounts(maximum)},
	}}
}

// Label sets a label.
func (b QuotaBuilder) Label(key, value string) QuotaBuilder {
	b.Labels[key] = value
	return b
}

// Parent lets it have children.
func (b QuotaBuilder) Parent() QuotaBuilder { return b.Label(keys.LabelQuotaIsParent, "true") }

// Under names its parent.
func (b QuotaBuilder) Under(parent string) QuotaBuilder {
	return b.Label(keys.LabelQuotaParent, parent)
}

// Serving sends it the unlabelled pods of a namespace.
func (b QuotaBuilder) Serving(namespace string) QuotaBuilder {
	b.Annotations[keys.AnnotationQuotaNamespaces] = `["` + namespace + `"]`
	return b
}

// Pool returns an ElasticQuotaProfile for the nodes with the labels. Its root has the same name.
func Pool(name, nodeLabels string) *quotav1alpha1.ElasticQuotaProfile {
	return &quotav1alpha1.ElasticQuotaProfile{ObjectMeta: namespaced(name), Spec: quotav1alpha1.ElasticQuotaProfileSpec{
		QuotaName: name, NodeSelector: &metav1.LabelSelector{MatchLabels: Pairs(nodeLabels)},
	}}
}

// Usage returns a NodeMetric with the usage of the whole node.
func Usage(node, usage string, at time.Time) *slov1alpha1.NodeMetric {
	metric := &slov1alpha1.NodeMetric{ObjectMeta: clusterWide(node)}
	metric.Status.UpdateTime = ptr.To(metav1.NewTime(at))
	metric.Status.NodeMetric = &slov1alpha1.NodeMetricInfo{NodeUsage: slov1alpha1.Usage{Resources: Amounts(usage)}}
	return metric
}

// Adopting lets it take over the room of running pods, and keep it for any number of owners.
func (b ReservationBuilder) Adopting(mode schedulingv1alpha1.PreAllocationMode, multiple bool) ReservationBuilder {
	b.Spec.PreAllocation, b.Spec.PreAllocationPolicy = true, &schedulingv1alpha1.PreAllocationPolicy{Mode: mode, EnableMultiple: multiple}
	return b.Reusable(schedulingv1alpha1.AllocatePolicyRestricted)
}
