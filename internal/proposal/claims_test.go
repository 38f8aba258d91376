package proposal

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/document"
	"github.com/berth/berth/internal/replica"
	"github.com/berth/berth/internal/snapshot"
)

func TestANewClaimGetsTheDefaultClassThatAServerWouldPick(t *testing.T) {
	const marker = "storageclass.kubernetes.io/is-default-class"
	class := func(name string, created int64) replica.Object {
		return &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{
			Name: name, CreationTimestamp: metav1.Unix(created, 0), Annotations: map[string]string{marker: "true"},
		}}
	}
	applied := func(isDefault string) string {
		return "---\n{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: m, annotations: {" + marker + ": '" + isDefault + "'}}, provisioner: p}\n"
	}
	for name, test := range map[string]struct {
		stored     []replica.Object
		more, want string
	}{
		"the newest":          {[]replica.Object{class("a", 2), class("b", 1)}, "", "a"},
		"the first by name":   {[]replica.Object{class("a", 1), class("b", 1)}, "", "a"},
		"one that is applied": {[]replica.Object{class("a", 1)}, applied("true"), "m"},
		"one that loses it":   {[]replica.Object{class("a", 1), class("m", 2)}, applied("false"), "a"},
	} {
		t.Run(name, func(t *testing.T) {
			text := manifest("apps/v1", "StatefulSet", `spec: {volumeClaimTemplates: [{metadata: {name: data}}], `+template+`}`) + test.more
			documents, err := document.Reader{MaxBytes: MaxFileBytes}.Parse("f", strings.NewReader(text))
			if err != nil {
				t.Fatal(err)
			}
			p, err := New(documents, Namespace{Name: "team"}, &snapshot.Snapshot{Objects: test.stored}, types.NamespacedName{})
			if err != nil {
				t.Fatal(err)
			}
			at := slices.IndexFunc(p.Objects, func(o replica.Object) bool { return replica.KeyOf(o).Kind == kindVolumeClaim })
			if got := ptr.Deref(p.Objects[at].(*corev1.PersistentVolumeClaim).Spec.StorageClassName, ""); got != test.want {
				t.Errorf("got class %q, want %q", got, test.want)
			}
		})
	}
}
