package writer

import (
	"testing"

	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
)

func TestStatusPatchNamesOnlyWhatChanges(t *testing.T) {
	got, err := statusPatch("7",
		sigsv1alpha1.PodGroupStatus{Phase: sigsv1alpha1.PodGroupRunning, Scheduled: 2, Running: 2},
		sigsv1alpha1.PodGroupStatus{Phase: sigsv1alpha1.PodGroupFinished, Scheduled: 2, Succeeded: 2})
	if err != nil {
		t.Fatal(err)
	}
	if want := `{"metadata":{"resourceVersion":"7"},"status":{"phase":"Finished","running":null,"succeeded":2}}`; string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAnnotationPatchIsTiedToOneObject(t *testing.T) {
	got := annotationPatch("u", map[string]string{"a": "1", "b": "2"}, []string{"stale"})
	if want := `{"metadata":{"uid":"u","annotations":{"a":"1","b":"2","stale":null}}}`; string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
