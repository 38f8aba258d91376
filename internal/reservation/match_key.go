package reservation

import (
	"encoding/binary"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// Pods share a match set unless they differ in something that a Reservation reads. Most
// have a name, and many a label, that is theirs alone and that none reads.

// reads counts, for each thing that owner rules can read of a pod, those that do. All read its namespace.
type reads struct {
	names, uids, labels counts
	controllers         int
}

type counts map[string]int

func (c counts) add(key string, delta int) {
	if c[key] += delta; c[key] == 0 {
		delete(c, key)
	}
}

func (c counts) has(key string) bool { return c[key] > 0 }

func newReads() reads { return reads{names: counts{}, uids: counts{}, labels: counts{}} }

func (r *reads) count(rule *ownerRule, delta int) {
	for _, owner := range rule.owners {
		if owner.Object != nil {
			r.names.add(owner.Object.Name, delta)
			r.uids.add(string(owner.Object.UID), delta)
		}
		if owner.Controller != nil {
			r.controllers += delta
		}
		if owner.Selector != nil {
			requirements, _ := owner.Selector.Requirements()
			for _, requirement := range requirements {
				r.labels.add(requirement.Key(), delta)
			}
		}
	}
}

// identity returns those of the pod's name, UID and controllers that some rule reads.
func (x *index) identity(pod *model.Pod) (ref model.Ref, controllers []metav1.OwnerReference) {
	ref.Namespace = pod.Namespace
	if x.reads.names.has(pod.Name) {
		ref.Name = pod.Name
	}
	if x.reads.uids.has(string(pod.UID)) {
		ref.UID = pod.UID
	}
	if x.reads.controllers > 0 {
		controllers = pod.Object.OwnerReferences
	}
	return ref, controllers
}

// essence returns the pod without what its key leaves out. A match set thus stays true to
// its key when a later Reservation reads more.
func (x *index) essence(pod *model.Pod) *model.Pod {
	ref, controllers := x.identity(pod)
	labels := maps.Clone(pod.Object.Labels)
	maps.DeleteFunc(labels, func(key, _ string) bool { return !x.reads.labels.has(key) })
	return &model.Pod{Ref: ref, Requests: pod.Requests, Reservations: pod.Reservations, Object: &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Labels: labels, OwnerReferences: controllers},
		Spec:       corev1.PodSpec{Tolerations: pod.Object.Spec.Tolerations},
	}}
}

// matchSetKey encodes all that the owner rules and [Info.judge] read of a pod. It is
// valid until the next call.
func (x *index) matchSetKey(pod *model.Pod) []byte {
	use := &pod.Reservations
	if use.Ignored {
		return nil
	}
	key := x.key[:0]
	// An entry says what it is, so that lists need no lengths.
	entry := func(what byte, texts ...string) {
		key = append(key, what)
		for _, text := range texts {
			key = append(binary.AppendUvarint(key, uint64(len(text))), text...)
		}
	}

	ref, controllers := x.identity(pod)
	entry('p', ref.Namespace, ref.Name, string(ref.UID))
	for _, c := range controllers {
		entry('c', c.APIVersion, c.Kind, c.Name, string(c.UID), strconv.FormatBool(ptr.Deref(c.Controller, false)))
	}
	for _, label := range sortedKeys(make([]string, 0, 8), pod.Object.Labels, x.reads.labels.has) {
		entry('l', label, pod.Object.Labels[label])
	}
	for _, name := range use.ExactMatch {
		entry('e', string(name), strconv.FormatInt(pod.Requests[name], 10))
	}
	if use.Required {
		entry('a', pod.Object.Annotations[keys.AnnotationReservationAffinity])
	} else {
		for _, name := range sortedKeys(make([]corev1.ResourceName, 0, 8), pod.Requests, func(corev1.ResourceName) bool { return true }) {
			entry('r', string(name))
		}
		for _, t := range pod.Object.Spec.Tolerations {
			entry('t', t.Key, string(t.Operator), t.Value, string(t.Effect))
		}
	}
	x.key = key
	return key
}

// sortedKeys fills the empty buffer with the keys that pass keep.
func sortedKeys[Key ~string, Value any](buffer []Key, all map[Key]Value, keep func(Key) bool) []Key {
	for key := range all {
		if keep(key) {
			buffer = append(buffer, key)
		}
	}
	slices.Sort(buffer)
	return buffer
}
