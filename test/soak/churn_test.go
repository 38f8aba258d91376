package soak

import (
	"context"
	"flag"
	"fmt"
	"testing"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/sandbox/sandboxtest"
	"github.com/berth/berth/test/harness"
)

var churnPods = flag.Int("churn.pods", 0, "how many pods come and go in TestChurn")

// TestChurn watches the memory of the whole process: informers and writer as well as engine.
func TestChurn(t *testing.T) {
	if *churnPods == 0 {
		t.Skip("takes many minutes: give -churn.pods")
	}
	const wave, samples = 250, 10
	c := newCluster(t)
	for i := range 10 {
		c.Create(Node(fmt.Sprint("node-", i), "cpu=32,memory=64Gi"))
	}
	c.Create(Quota("team", "cpu=1", "cpu=1000"))
	self := harness.Launch{
		Program: berth, Proxy: harness.NewProxy(t, c.Config()), Token: c.Config().BearerToken, Dir: t.TempDir(),
		Args: []string{"--leader-elect=false", "--secure-port=0", "--port=0"},
	}.Start(t)
	process, err := procfs.NewProc(self.PID())
	check(t, err)

	pods := kubernetes.NewForConfigOrDie(c.Config()).CoreV1().Pods(metav1.NamespaceDefault)
	var peaks []uint64
	for first := 0; first < *churnPods; first += wave {
		var creates errgroup.Group
		creates.SetLimit(8)
		for i := first; i < first+wave; i++ {
			creates.Go(func() error {
				_, err := pods.Create(t.Context(), churnPod(i).Pod, metav1.CreateOptions{})
				return err
			})
		}
		check(t, creates.Wait())
		sandboxtest.Eventually(t, "all that fit are bound", func(ctx context.Context) (bool, error) {
			waiting, err := pods.List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=", LabelSelector: "!oversized"})
			return err == nil && len(waiting.Items) == 0, err
		})
		check(t, pods.DeleteCollection(t.Context(), *metav1.NewDeleteOptions(0), metav1.ListOptions{}))
		if (first+wave)*samples >= (len(peaks)+1)**churnPods {
			status, err := process.NewStatus()
			check(t, err)
			peaks = append(peaks, status.VmHWM>>20)
			t.Logf("%d pods: %d MiB resident, %d MiB at most", first+wave, status.VmRSS>>20, status.VmHWM>>20)
		}
	}
	if early, late := peaks[len(peaks)/4], peaks[len(peaks)-1]; late > early+early/10 {
		t.Errorf("the peak has grown from %d to %d MiB", early, late)
	}
}

func churnPod(i int) PodBuilder {
	pod := Pod(fmt.Sprint("pod-", i), fmt.Sprintf("cpu=1,memory=%d", 1<<20+i)).InQuota("team")
	switch i % 10 {
	case 0:
		return Pod(pod.Name, "cpu=64").Label("oversized", "true")
	case 1, 2:
		return pod.InGang(fmt.Sprint("gang-", i/10), 2)
	}
	return pod
}
