package v1alpha1_test

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

// Both versions must stay as an existing cluster has them, or its stored
// objects would become unreadable.
func TestCRDMatchesKoordinator(t *testing.T) {
	const file = "/crds/topology.node.k8s.io_noderesourcetopologies.yaml"
	const koordinatorDir = "../../../../shared/koordinator"
	if _, err := os.Stat(koordinatorDir); errors.Is(err, fs.ErrNotExist) {
		t.Skipf("Koordinator's CRDs are not in %s", koordinatorDir)
	}
	theirs, ours := readCRD(t, koordinatorDir+file), readCRD(t, "../../../deploy/chart"+file)
	if diff := cmp.Diff(theirs.Spec, ours.Spec, cmpopts.IgnoreFields(apiextensionsv1.JSONSchemaProps{}, "Description")); diff != "" {
		t.Errorf("-Koordinator +Berth:\n%s", diff)
	}
	if approval := apiextensionsv1.KubeAPIApprovedAnnotation; ours.Annotations[approval] != theirs.Annotations[approval] {
		t.Errorf("%s is %q, and the API server demands it of this group", approval, ours.Annotations[approval])
	}
}

func readCRD(t *testing.T, path string) (crd apiextensionsv1.CustomResourceDefinition) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err == nil {
		err = yaml.UnmarshalStrict(data, &crd)
	}
	if err != nil {
		t.Fatal(err)
	}
	return crd
}
