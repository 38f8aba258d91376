package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
)

func TestGangs(t *testing.T) {
	s := newServer(t)

	s.run(t, "a PodGroup follows its gang to the end", func(t *testing.T, c *cluster) {
		workers := []string{"worker-0", "worker-1", "worker-2"}
		c.addNode("a", "2")
		c.addPodGroup("train", 3)
		c.startBerth()
		c.create(newPod(workers[0], "1").inPodGroup("train"), newPod(workers[1], "1").inPodGroup("train"))
		c.awaitWaiting(workers[0], waitingForGang, "2 of 3")
		c.awaitPodGroup("train", sigsv1alpha1.PodGroupPending)

		c.create(newPod(workers[2], "1").inPodGroup("train"))
		for _, worker := range workers {
			c.awaitWaiting(worker, unschedulable, "only 2 of 3", "Insufficient cpu")
		}
		c.awaitPodGroup("train", sigsv1alpha1.PodGroupScheduling)

		c.addNode("b", "2")
		c.awaitBound(workers...)
		for _, worker := range workers {
			annotations := c.pod(worker).Annotations
			if annotations[keys.AnnotationBindGangGroupID] != c.namespace+"/train" || annotations[keys.AnnotationBindGangMemberCount] != "3" {
				t.Errorf("pod %s has annotations %v, want its group and a count of 3", worker, annotations)
			}
		}
		c.awaitPodGroup("train", sigsv1alpha1.PodGroupScheduled)

		c.setPhase(corev1.PodRunning, workers...)
		if status := c.awaitPodGroup("train", sigsv1alpha1.PodGroupRunning); status.Scheduled != 3 || status.Running != 3 {
			t.Errorf("the status is %+v, want 3 scheduled and running", status)
		}
		c.setPhase(corev1.PodSucceeded, workers...)
		if status := c.awaitPodGroup("train", sigsv1alpha1.PodGroupFinished); status.Succeeded != 3 || status.Running != 0 || status.ScheduleStartTime == nil {
			t.Errorf("the status is %+v, want 3 succeeded, none running and a start time", status)
		}
	})

	s.run(t, "a gang of Reservations becomes available together", func(t *testing.T, c *cluster) {
		names := []string{"slot-0", "slot-1", "slot-2"}
		c.addNode("a", "8")
		c.addNode("b", "8")
		c.startBerth()
		inGang := fmt.Sprintf(`annotations: {%s: slots, %s: "3"}`, keys.AnnotationGangName, keys.AnnotationGangMinAvailable)
		for _, name := range names {
			c.reserve(reservation{name: name, cpu: "5", metadata: inGang})
		}
		for _, name := range names {
			status := c.awaitReservationSays(name, unschedulable, "only 2 of 3").Status
			if status.Phase != schedulingv1alpha1.ReservationPending || status.NodeName != "" {
				t.Errorf("%s is %s on node %q, want it pending", name, status.Phase, status.NodeName)
			}
		}

		c.addNode("c", "8")
		nodes := sets.New[string]()
		for _, name := range names {
			r := c.awaitReservation(name, schedulingv1alpha1.ReservationAvailable)
			nodes.Insert(r.Status.NodeName)
			if count := r.Annotations[keys.AnnotationBindGangMemberCount]; count != "3" {
				t.Errorf("%s has a member count of %q, want 3", name, count)
			}
		}
		if !nodes.Equal(sets.New("a", "b", "c")) {
			t.Errorf("the Reservations are on %v, want one on each node", sets.List(nodes))
		}
	})
}
