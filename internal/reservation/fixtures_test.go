package reservation

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/api/keys"
	api "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/model"
)

func at(seconds int64) time.Time { return time.Unix(1_800_000_000+seconds, 0) }

// pairs reads "a=1,b=2".
func pairs(text string) map[string]string {
	set := map[string]string{}
	for pair := range strings.SplitSeq(text, ",") {
		if key, value, found := strings.Cut(pair, "="); found {
			set[key] = value
		}
	}
	return set
}

func list(text string) corev1.ResourceList {
	resources := corev1.ResourceList{}
	for name, amount := range pairs(text) {
		resources[corev1.ResourceName(name)] = resource.MustParse(amount)
	}
	return resources
}

func requesting(requests string) corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: list(requests)}}}}
}

func metaOf(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(at(0)),
		Labels: map[string]string{}, Annotations: map[string]string{},
	}
}

func nodeOf(name, labels string) *model.Node {
	return model.ParseNode(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: pairs(labels)}})
}

func selecting(labels string) []api.ReservationOwner {
	return []api.ReservationOwner{{LabelSelector: &metav1.LabelSelector{MatchLabels: pairs(labels)}}}
}

type edit = func(*api.Reservation)

// reserve makes a reusable Reservation for app=web, Available on node n1.
func reserve(name, room string, edits ...edit) *model.Pod {
	object := &api.Reservation{
		ObjectMeta: metaOf(name),
		Spec: api.ReservationSpec{
			Template:     &corev1.PodTemplateSpec{Spec: requesting(room)},
			Owners:       selecting("app=web"),
			AllocateOnce: ptr.To(false),
		},
	}
	object.Status = Placed(parse(object), "n1", at(0))
	for _, change := range edits {
		change(object)
	}
	return parse(object)
}

func parse(object *api.Reservation) *model.Pod {
	return model.ParseReservation(object, func(string) (int32, bool) { return 0, false })
}

func stored(standIn *model.Pod, status api.ReservationStatus) *model.Pod {
	object := standIn.Reservation.Object.DeepCopy()
	object.Status = status
	return parse(object)
}

func once(r *api.Reservation)       { r.Spec.AllocateOnce = nil }
func restricted(r *api.Reservation) { r.Spec.AllocatePolicy = api.AllocatePolicyRestricted }
func aligned(r *api.Reservation)    { r.Spec.AllocatePolicy = api.AllocatePolicyAligned }
func pending(r *api.Reservation)    { r.Status = api.ReservationStatus{Phase: api.ReservationPending} }
func cordon(r *api.Reservation)     { r.Spec.Unschedulable = true }
func deleting(r *api.Reservation)   { r.DeletionTimestamp = ptr.To(metav1.NewTime(at(1))) }
func invalid(r *api.Reservation) {
	r.Spec.Template.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu"}}
}

func taint(r *api.Reservation) {
	r.Spec.Taints = []corev1.Taint{{Key: "team", Value: "a", Effect: corev1.TaintEffectNoSchedule}}
}

func labelled(labels string) edit { return func(r *api.Reservation) { r.Labels = pairs(labels) } }

func annotated(key, value string) edit {
	return func(r *api.Reservation) { r.Annotations[key] = value }
}

func ownedBy(owners ...api.ReservationOwner) edit {
	return func(r *api.Reservation) { r.Spec.Owners = owners }
}

func ttl(duration time.Duration) edit {
	return func(r *api.Reservation) { r.Spec.TTL = &metav1.Duration{Duration: duration} }
}

type podEdit = func(*corev1.Pod)

// webPod makes a pending pod that owns what reserve makes.
func webPod(name, requests string, edits ...podEdit) *model.Pod {
	object := &corev1.Pod{ObjectMeta: metaOf(name), Spec: requesting(requests)}
	object.Namespace, object.Labels["app"] = "default", "web"
	for _, change := range edits {
		change(object)
	}
	return model.ParsePod(object)
}

func on(node string) podEdit { return func(p *corev1.Pod) { p.Spec.NodeName = node } }

func podLabels(labels string) podEdit { return func(p *corev1.Pod) { p.Labels = pairs(labels) } }

func affinity(value string) podEdit {
	return func(p *corev1.Pod) { p.Annotations[keys.AnnotationReservationAffinity] = value }
}

func exactly(names string) podEdit {
	return func(p *corev1.Pod) {
		p.Annotations[keys.AnnotationExactMatchReservation] = `{"resourceNames":` + names + `}`
	}
}

func terms(json string) string {
	return `{"requiredDuringSchedulingIgnoredDuringExecution":{"reservationSelectorTerms":` + json + `}}`
}

func booksOf(standIns ...*model.Pod) *Books {
	books := NewBooks(model.ReservationSettings{})
	for _, standIn := range standIns {
		books.Add(standIn, nodeOf("n1", "zone=a,tier=node"), 0)
	}
	return books
}

func namesOf(infos []*Info) string {
	names := make([]string, len(infos))
	for i, info := range infos {
		names[i] = info.StandIn.Name
	}
	return strings.Join(names, " ")
}
