package snapshot

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/document"
	"github.com/berth/berth/internal/replica"
)

// MaxFileBytes is over three times what kubectl prints, as JSON, for 150,000 pods.
const MaxFileBytes = 8 << 30

// maxReported bounds the mistakes that are named, since one may be in every object.
const maxReported = 10

// Read reads a file or folder, or stdin for "-". It may hold anything that
// kubectl prints or accepts.
func Read(path string, stdin io.Reader) (*Snapshot, error) {
	documents, err := document.Reader{MaxBytes: MaxFileBytes, Stdin: stdin}.Load(path)
	if err != nil {
		return nil, err
	}
	results := make([]decoded, len(documents))
	document.ForEach(len(documents), func(i int) { results[i] = decodeAny(documents[i]) })

	f := fileReader{Snapshot: &Snapshot{}, sources: make(map[replica.Key]document.Source, len(documents)), configMaps: map[replica.Key]*corev1.ConfigMap{}, skipped: sets.New[string]()}
	var errs []error
	for i, result := range results {
		if err := f.take(documents[i], result); err != nil && len(errs) < maxReported {
			errs = append(errs, fmt.Errorf("%s: %w", documents[i].Source, err))
		}
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	if len(f.Objects) == 0 && f.Taken.IsZero() {
		return nil, fmt.Errorf("%s: has no nodes, pods or other objects that scheduling reads", path)
	}
	f.finish()
	if err := f.complete(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f.Snapshot, nil
}

// decodeAny gives no object for a kind that has no bearing on scheduling.
func decodeAny(d document.Document) decoded {
	if kind := KindOf(d); kind != nil {
		result := decodeStored(d, kind)
		if kind.Has(replica.Namespaced) {
			result.object.SetNamespace(cmp.Or(result.object.GetNamespace(), metav1.NamespaceDefault))
		} else {
			result.object.SetNamespace("")
		}
		return result
	}
	if document.IsCustom(d.GroupVersionKind()) {
		return decoded{}
	}
	object, err := document.NewBuiltIn(d.GroupVersionKind())
	if configMap, isConfigMap := object.(*corev1.ConfigMap); isConfigMap {
		return decoded{object: configMap, err: json.Unmarshal(d.JSON, configMap)}
	}
	return decoded{err: err}
}

type fileReader struct {
	*Snapshot
	sources    map[replica.Key]document.Source
	configMaps map[replica.Key]*corev1.ConfigMap
	candidates []*corev1.Pod
	skipped    sets.Set[string]
	// unknown has the first place of each field that this version does not know.
	unknown map[string]document.Source
}

func (f *fileReader) take(d document.Document, result decoded) error {
	if result.err != nil {
		return result.err
	}
	switch object := result.object.(type) {
	case nil:
		f.skipped.Insert(d.Kind)
		return nil
	case *corev1.ConfigMap:
		f.configMaps[replica.KeyOf(object)] = object
		return f.readHeader(object)
	case *corev1.Pod:
		if mayBeScheduler(object) {
			f.candidates = append(f.candidates, object.DeepCopy())
		}
	}
	if result.object.GetName() == "" {
		result.object.SetName(fmt.Sprintf("%s%d", result.object.GetGenerateName(), len(f.Objects)))
	}
	key := replica.KeyOf(result.object)
	if first, repeated := f.sources[key]; repeated {
		return fmt.Errorf("%s is also in %s", key, first)
	}
	f.sources[key] = d.Source
	for _, field := range result.unknown {
		if f.unknown == nil {
			f.unknown = map[string]document.Source{}
		}
		if text := d.Kind + " has " + field.Error(); len(f.unknown) < maxReported && f.unknown[text].File == "" {
			f.unknown[text] = d.Source
		}
	}
	f.add(result)
	return nil
}

func (f *fileReader) finish() {
	// A later Kubernetes has more fields, so these are no errors.
	for _, text := range slices.Sorted(maps.Keys(f.unknown)) {
		f.warnf("%s: %s, which is ignored", f.unknown[text], text)
	}
	if len(f.skipped) > 0 {
		f.warnf("the snapshot's objects of kind %s are ignored: scheduling does not read them", strings.Join(sets.List(f.skipped), ", "))
	}
	f.findSchedulers(f.candidates, "", func(namespace, name string) (*corev1.ConfigMap, error) {
		if configMap := f.configMaps[replica.Key{Kind: "ConfigMap", Namespace: namespace, Name: name}]; configMap != nil {
			return configMap, nil
		}
		return nil, errors.New("it is not in the snapshot")
	})
}
