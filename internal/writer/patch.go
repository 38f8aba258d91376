package writer

import (
	"cmp"
	"encoding/json"
	"net/http"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube"
	"github.com/berth/berth/internal/model"
)

// patch names only what changes, so fields that Berth does not know are kept.
type patch[Status any] struct {
	Metadata patchMetadata `json:"metadata"`
	Status   *Status       `json:"status,omitempty"`
}

// patchMetadata's UID and ResourceVersion make the patch fail on any other object.
type patchMetadata struct {
	UID             types.UID `json:"uid,omitempty"`
	ResourceVersion string    `json:"resourceVersion,omitempty"`
	// Annotations has nil for those to remove.
	Annotations map[string]*string `json:"annotations,omitempty"`
	Labels      map[string]string  `json:"labels,omitempty"`
}

// encode cannot fail on the types that patches are made of.
func (p patch[Status]) encode() []byte {
	encoded, _ := json.Marshal(p)
	return encoded
}

func annotationEdits(set map[string]string, remove []string) map[string]*string {
	edits := make(map[string]*string, len(set)+len(remove))
	for key, value := range set {
		edits[key] = &value
	}
	for _, key := range remove {
		edits[key] = nil
	}
	return edits
}

func annotationPatch(uid types.UID, set map[string]string, remove []string) []byte {
	return patch[struct{}]{Metadata: patchMetadata{UID: uid, Annotations: annotationEdits(set, remove)}}.encode()
}

// statusPatch turns the stored status into the wanted one.
func statusPatch[Status any](version string, stored, wanted Status) ([]byte, error) {
	return jsonpatch.CreateMergePatch(
		patch[Status]{Status: &stored}.encode(),
		patch[Status]{Metadata: patchMetadata{ResourceVersion: version}, Status: &wanted}.encode())
}

func (w *Writer) onCustom(method string, resource schema.GroupVersionResource, object model.Ref) *rest.Request {
	contentType := runtime.ContentTypeJSON
	if method == http.MethodPatch {
		contentType = string(types.MergePatchType)
	}
	return w.clients.JSON.Verb(method).Timeout(requestTimeout).SetHeader("Content-Type", contentType).
		AbsPath(kube.Path(resource, object.Namespace), object.Name)
}

// onStatus starts a patch of an object's status. An empty version stands for its kind's best.
func (w *Writer) onStatus(object model.Ref, version string) *rest.Request {
	kind := kinds.Named(object.Kind)
	request := w.onCustom(http.MethodPatch, kind.ResourceIn(cmp.Or(version, kind.Version)), object)
	if kind.Has(kinds.StatusSubresource) {
		return request.Suffix("status")
	}
	return request
}
