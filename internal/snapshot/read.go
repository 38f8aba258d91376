package snapshot

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/document"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// MaxFileBytes is over three times what kubectl prints, as JSON, for 150,000 pods.
const MaxFileBytes = 8 << 30

// maxReported bounds the mistakes that are named, since one may be in every object.
const maxReported = 10

// Read reads a file or folder, or stdin for "-". It may hold anything that
// kubectl prints or accepts. leaseNamespaces is as for [NewClient].
func Read(path string, stdin io.Reader, leaseNamespaces ...string) (*Snapshot, error) {
	documents, err := document.Reader{MaxBytes: MaxFileBytes, Stdin: stdin}.Load(path)
	if err != nil {
		return nil, err
	}
	results := make([]decoded, len(documents))
	document.ForEach(len(documents), func(i int) { results[i] = decodeAny(documents[i]) })

	f := fileReader{
		snapshot:   &Snapshot{},
		sources:    make(map[replica.Key]document.Source, len(documents)),
		configMaps: map[replica.Key]*corev1.ConfigMap{},
		ignored:    map[string]document.Source{},
	}
	var errs []error
	for i, result := range results {
		if err := f.take(documents[i], result); err != nil && len(errs) < maxReported {
			errs = append(errs, fmt.Errorf("%s: %w", documents[i].Source, err))
		}
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	if len(f.snapshot.Objects) == 0 && f.snapshot.Taken.IsZero() {
		return nil, fmt.Errorf("%s: has no nodes, pods or other objects that scheduling reads", path)
	}
	f.finish(trustedNamespaces(leaseNamespaces))
	f.snapshot.addTemplates(f.getConfigMap)
	err = f.snapshot.complete()
	if refused, is := errors.AsType[*refusal](err); is {
		return nil, fmt.Errorf("%s: %w", f.sources[refused.object], err)
	}
	return f.snapshot, err
}

// decodeAny gives no object for a kind that has no bearing on scheduling.
func decodeAny(d document.Document) decoded {
	if kind := kinds.For(d.GroupVersionKind()); kind != nil {
		result := decodeStored(d, kind)
		if kind.Has(kinds.Namespaced) {
			result.SetNamespace(cmp.Or(result.GetNamespace(), metav1.NamespaceDefault))
		} else {
			result.SetNamespace("")
		}
		return result
	}
	if document.IsCustom(d.GroupVersionKind()) {
		return decoded{}
	}
	object, err := document.NewBuiltIn(d.GroupVersionKind())
	switch object.(type) {
	case *corev1.ConfigMap, *coordinationv1.Lease, *corev1.Event:
		return decoded{Decoded: kinds.Decoded{Object: object.(replica.Object)}, err: json.Unmarshal(d.JSON, object)}
	}
	return decoded{err: err}
}

type fileReader struct {
	snapshot   *Snapshot
	sources    map[replica.Key]document.Source
	configMaps map[replica.Key]*corev1.ConfigMap
	leases     []coordinationv1.Lease
	// ignored has the first place of each kind and field that is not read.
	ignored map[string]document.Source
}

func (f *fileReader) take(d document.Document, result decoded) error {
	if result.err != nil {
		return result.err
	}
	switch object := result.Object.(type) {
	case nil:
		f.ignore(fmt.Sprintf("objects of kind %s in %q are ignored: scheduling does not read them", d.Kind, d.APIVersion), d.Source)
		return nil
	case *corev1.ConfigMap:
		f.configMaps[replica.KeyOf(object)] = object
		return f.snapshot.readHeader(object)
	case *corev1.Event:
		f.snapshot.noteEvent(object)
		return nil
	case *coordinationv1.Lease:
		f.leases = append(f.leases, *object)
		return nil
	}
	if result.GetName() == "" {
		result.SetName(fmt.Sprintf("%s%d", result.GetGenerateName(), len(f.snapshot.Objects)))
	}
	key := replica.KeyOf(result.Object)
	if first, repeated := f.sources[key]; repeated {
		return fmt.Errorf("%s is also in %s", key, first)
	}
	f.sources[key] = d.Source
	// A later Kubernetes has more fields, so these are no errors.
	for _, field := range result.unknown {
		f.ignore(fmt.Sprintf("%s has the %v, which is ignored", d.Kind, field), d.Source)
	}
	f.snapshot.add(result.Decoded)
	return nil
}

func (f *fileReader) ignore(what string, source document.Source) {
	if _, known := f.ignored[what]; !known && len(f.ignored) < maxReported {
		f.ignored[what] = source
	}
}

func (f *fileReader) finish(leaseNamespaces []string) {
	for _, what := range slices.Sorted(maps.Keys(f.ignored)) {
		f.snapshot.warnf("%s: %s", f.ignored[what], what)
	}
	// A file with a header has lost its pods' commands, and says itself what they were.
	if !f.snapshot.Taken.IsZero() {
		return
	}
	leaders := newLeaders(leaseNamespaces, f.leases)
	var candidates []*corev1.Pod
	for _, object := range f.snapshot.Objects {
		if pod, isPod := object.(*corev1.Pod); isPod && leaders.concerns(pod) {
			candidates = append(candidates, pod)
		}
	}
	f.snapshot.findSchedulers(leaders, candidates, f.getConfigMap)
}

func (f *fileReader) getConfigMap(namespace, name string) (*corev1.ConfigMap, error) {
	if configMap := f.configMaps[replica.Key{Kind: model.KindConfigMap, Namespace: namespace, Name: name}]; configMap != nil {
		return configMap, nil
	}
	return nil, errors.New("it is not in the snapshot")
}
