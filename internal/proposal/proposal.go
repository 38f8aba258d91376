// Package proposal works out which objects would exist if some manifests were
// applied: what the API server would store, and the pods that controllers would make.
package proposal

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/document"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
	"github.com/berth/berth/internal/snapshot"
)

const (
	// MaxFileBytes is the size of the largest manifest.
	MaxFileBytes = 32 << 20
	// MaxPods is all that the largest supported cluster runs.
	MaxPods = 150_000
)

const labelKueueQueue = "kueue.x-k8s.io/queue-name"

// Proposal is what some manifests come to.
type Proposal struct {
	// Objects need no node, and Workloads do. An object that has a UID is not an update:
	// its namesake is deleted first, so that the pods which carry that UID are its own.
	Objects   []replica.Object
	Workloads []Workload
	// Notes are the assumptions that were made.
	Notes []string
}

// Workload is a manifest, and the pods or the Reservation that it stands for.
type Workload struct {
	Object   replica.Key
	Manifest metav1.Object
	Members  []replica.Object
	// Rollout is set for a Deployment that replaces its pods a few at a time.
	Rollout *Rollout
	// Stages has those of the members that are not created at once, each of them once.
	Stages []Stage
}

// Stage is pods of one template that their operator creates when others have got far enough.
type Stage struct {
	Pods  []*corev1.Pod
	After []*Milestone
	// When completes the sentence "they are created only once …".
	When string
	// Remedy, if known, is the edit that keeps them out of their gang's minimum.
	Remedy string
}

// Milestone is reached when all of its pods run or, if Succeeded is set, have ended.
type Milestone struct {
	Pods      []*corev1.Pod
	Succeeded bool
}

func (w *Workload) addStage(stage Stage) {
	if len(stage.Pods) > 0 {
		w.Stages = append(w.Stages, stage)
	}
}

func onceRunning(pods []*corev1.Pod) []*Milestone { return []*Milestone{{Pods: pods}} }

// Namespace says where namespaced objects go.
type Namespace struct {
	Name string
	// Required makes it an error for a manifest to name another.
	Required bool
}

type builder struct {
	Proposal
	namespace Namespace
	templates types.NamespacedName
	// known is the manifests' objects and the cluster's, but for its nodes and pods.
	known        map[replica.Key]replica.Object
	defaultClass string
	// defaults is for reading the keys of any gang API, whichever the cluster has on.
	defaults  model.Settings
	admission *snapshot.Admission
	sources   map[replica.Key]document.Source
	skipped   sets.Set[string]
	noted     sets.Set[string]
	// made has the workload of each pod.
	made map[replica.Key]replica.Key
}

// New reports every mistake in the documents. Of their ConfigMaps it takes only the one that templates names.
func New(documents []document.Document, namespace Namespace, cluster *snapshot.Snapshot, templates types.NamespacedName) (*Proposal, error) {
	if len(documents) == 0 {
		return nil, errors.New("the files have no objects")
	}
	b := builder{
		namespace: namespace, templates: templates, sources: map[replica.Key]document.Source{}, made: map[replica.Key]replica.Key{},
		skipped: sets.New[string](), noted: sets.New[string](), defaults: model.DefaultSettings(),
	}
	var errs []error
	fail := func(d document.Document, err error) {
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", d.Source, err))
		}
	}

	// Classes and limit ranges apply to the pods, whichever comes first in the files.
	objects, jobs := make([]replica.Object, len(documents)), make([]operatorJob, len(documents))
	known := slices.DeleteFunc(slices.Clone(cluster.Objects), func(o replica.Object) bool { return kinds.Of(o).Has(kinds.Essential) })
	for i, d := range documents {
		var err error
		if kind := operatorKindFor(d.GroupVersionKind()); kind != nil {
			jobs[i], err = b.decodeOperatorJob(d, kind)
		} else if objects[i], err = b.decode(d); objects[i] != nil && err == nil {
			known = append(known, objects[i])
		}
		fail(d, err)
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	b.admission, b.known = snapshot.NewAdmission(known), map[replica.Key]replica.Object{}
	for _, object := range known {
		// A claim that exists keeps its volume when it is applied again.
		if key := replica.KeyOf(object); key.Kind != kindVolumeClaim || b.known[key] == nil {
			b.known[key] = object
		}
	}
	b.defaultClass = defaultClassAmong(b.known)
	for i, d := range documents {
		if jobs[i] != nil {
			fail(d, b.addOperatorJob(jobs[i], d))
		} else if objects[i] != nil {
			fail(d, b.add(objects[i]))
		}
	}
	for _, object := range b.Objects {
		errs = append(errs, b.admission.Admit(object))
	}
	if _, given := b.sources[replica.Key{Kind: model.KindConfigMap, Namespace: templates.Namespace, Name: templates.Name}]; given {
		b.note(fmt.Sprintf("ConfigMap %s gives the templates for parts of cards. No other ConfigMap is read.", templates))
		b.skipped.Delete(string(model.KindConfigMap))
	}
	if len(b.skipped) > 0 {
		b.note("Objects of kind " + strings.Join(sets.List(b.skipped), ", ") + " have no bearing on scheduling.")
	}
	return &b.Proposal, errors.Join(errs...)
}

func (b *builder) note(text string) {
	if !b.noted.Has(text) {
		b.noted.Insert(text)
		b.Notes = append(b.Notes, text)
	}
}

func (b *builder) add(object replica.Object) error {
	workload := Workload{Object: replica.KeyOf(object)}
	if err := b.checkNamespace(object.GetNamespace()); err != nil {
		return err
	}
	switch o := object.(type) {
	case *schedulingv1alpha1.Reservation:
		o.Status = schedulingv1alpha1.ReservationStatus{}
		workload.Members = []replica.Object{o}
	case *corev1.Pod:
		o.Status = corev1.PodStatus{}
		if err := b.addPod(&workload, o, true); err != nil {
			return err
		}
	default:
		if b.known[workload.Object] != object && workload.Object.Kind == kindVolumeClaim {
			return nil
		}
		if !makesPods(string(workload.Object.Kind)) {
			b.Objects = append(b.Objects, object)
			return nil
		}
		if err := b.addController(&workload, object); err != nil {
			return err
		}
	}
	b.addWorkload(workload, object)
	return nil
}

func (b *builder) addWorkload(workload Workload, manifest metav1.Object) {
	if manifest.GetLabels()[labelKueueQueue] != "" {
		b.note("What names a queue of Kueue's is shown as if it were admitted, without the node selectors that Kueue may add.")
	}
	workload.Manifest = manifest
	b.Workloads = append(b.Workloads, workload)
}

func keyOf(kind model.Kind, object metav1.Object) replica.Key {
	return replica.Key{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}

func (b *builder) checkNamespace(name string) error {
	// A file need not list any namespace, but a server always has this one.
	if name != "" && b.hasNamespace(metav1.NamespaceSystem) && !b.hasNamespace(name) {
		return fmt.Errorf("namespace %q does not exist", name)
	}
	return nil
}

func (b *builder) hasNamespace(name string) bool {
	return b.known[replica.Key{Kind: "Namespace", Name: name}] != nil
}
