package writer

import (
	"encoding/json"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/model"
)

func (f *fixture) tell(message string) {
	f.SetWaiting(newPod("web"), model.Wait{Code: model.Unschedulable, Message: message}, nil)
}

// wantTold checks the messages that the server has had once all retries are over.
func (f *fixture) wantTold(t *testing.T, want ...string) {
	t.Helper()
	<-time.After(time.Hour)
	var got []string
	for _, c := range f.received() {
		var pod corev1.Pod
		if err := json.Unmarshal([]byte(c.body), &pod); err != nil {
			t.Fatal(err)
		}
		if pod.ResourceVersion != "7" {
			t.Errorf("a status could overwrite a later version of the pod: %s", c.body)
		}
		got = append(got, pod.Status.Conditions[0].Message)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the server was told %q, want %q", got, want)
	}
}

func TestOnlyTheLatestWaitingStatusIsSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		proceed := make(chan struct{})
		f := start(t, func(call) reply {
			<-proceed
			return reply{status: http.StatusOK}
		})
		for _, message := range []string{"in flight", "replaced", "latest"} {
			f.tell(message)
			synctest.Wait()
		}
		close(proceed)
		f.wantTold(t, "in flight", "latest")
	})
}

func TestStatusIsRetriedUntilItIsWrittenOrItsObjectIsGone(t *testing.T) {
	for _, last := range []int{http.StatusOK, http.StatusNotFound} {
		synctest.Test(t, func(t *testing.T) {
			f := start(t, scripted(script{{}, {status: http.StatusInternalServerError}, {status: http.StatusConflict}, {status: last}}, nil))
			f.tell("full")
			f.wantTold(t, "full", "full", "full", "full")
		})
	}
}

func TestForgottenStatusIsNotRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, always(http.StatusInternalServerError))
		f.tell("full")
		synctest.Wait()
		f.Forget("web")
		f.wantTold(t, "full")
	})
}
