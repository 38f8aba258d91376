package writer

import (
	"fmt"
	"net/http"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
)

func TestNoMemberIsBoundByAPodGroupThatTheServerNoLongerHas(t *testing.T) {
	known := model.ParsePodGroup(&sigsv1alpha1.PodGroup{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "train", UID: "first"}, Spec: sigsv1alpha1.PodGroupSpec{MinMember: 2},
	})
	stored := func(uid string, minimum int) reply {
		return reply{http.StatusOK, fmt.Sprintf(
			`{"metadata": {"namespace": "ns", "name": "train", "uid": %q, "generation": 9}, "spec": {"minMember": %d}}`, uid, minimum)}
	}
	for name, c := range map[string]struct {
		read    reply
		failure string
	}{
		"unchanged":  {stored("first", 2), ""},
		"unreadable": {reply{status: http.StatusForbidden}, ""},
		"replaced":   {stored("second", 2), "has changed"},
		"raised":     {stored("first", 3), "has changed"},
		"deleted":    {reply{status: http.StatusNotFound}, "reading PodGroup"},
	} {
		for how, unannotate := range map[string][]string{"at once": nil, "after preparing": {"stale"}} {
			t.Run(name+"/"+how, func(t *testing.T) {
				f := start(t, scripted(script{{status: http.StatusCreated}}, script{c.read}))
				f.Bind(&engine.BindRequest{PodGroups: []*model.PodGroup{known}, Bindings: []engine.Binding{
					{Pod: newPod("a"), Node: "n", Unannotate: unannotate}, {Pod: newPod("b"), Node: "n"},
				}})
				wantEnd(t, <-f.ended, c.failure)
				wantEnd(t, <-f.ended, c.failure)
				want := 3 + len(unannotate)
				if c.failure != "" {
					want = 1
				}
				if calls := f.received(); len(calls) != want {
					t.Errorf("got the requests %v, want %d", calls, want)
				}
			})
		}
	}
}
