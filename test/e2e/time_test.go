package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

func TestSchedulingInTime(t *testing.T) {
	s := newServer(t)
	const holdSoon = `
profiles:
- schedulerName: berth
  pluginConfig: [{name: Berth, args: {holdRoomAfter: 1s}}]`
	interruptible := func(name, cpu string) podBuilder {
		return newPod(name, cpu).label(keys.LabelInterruptible, "true")
	}

	s.run(t, "a promise outlives its leader, and held room is taken back from its guest", func(t *testing.T, c *cluster) {
		c.addNode("node", "4")
		c.create(newPod("busy", "2").on("node").annotate(keys.AnnotationRunTime, "1h"), newPod("large", "4").annotate(keys.AnnotationRunTime, "1h"))
		first := c.newScheduler(berth).configf(holdSoon).start()
		c.awaitWaiting("large", unschedulable, "Its start is promised by")
		promise := model.StartIn(whyWaiting(c.pod("large")).Message)
		c.create(interruptible("guest", "1"))
		c.awaitBound("guest")

		check(t, first.Stop())
		c.create(newPod("long", "1").annotate(keys.AnnotationRunTime, "2h"))
		second := c.newScheduler(berth).serving().configf(holdSoon).start()
		c.awaitWaiting("long", unschedulable, "Its start is estimated at")
		c.create(newPod("short", "1").annotate(keys.AnnotationRunTime, "10m"))
		c.awaitBound("short")
		if now := model.StartIn(whyWaiting(c.pod("large")).Message); now != promise {
			t.Fatalf("the start was %+v, and is %+v", promise, now)
		}

		c.remove("busy", "short")
		c.finishEviction("guest")
		c.awaitBound("large")
		second.awaitEvictions("interruption", 1)
	})

	s.run(t, "a moved pod's replacement gets the place that was kept for it", func(_ *testing.T, c *cluster) {
		c.addNode("first", "4")
		c.addReplicaSet(1, interruptible("small", "2"))
		c.startControllers()
		c.startKubelets()
		scheduler := c.newScheduler(berth).serving().configf(holdSoon).start()
		c.awaitReplicas("small", replicas{Running: 1})
		c.create(newPod("fixed", "2").on("second"))
		c.addNode("second", "4")

		c.create(newPod("large", "4"))
		c.awaitBoundTo("first", "large")
		c.awaitReplicas("small", replicas{Running: 1})
		scheduler.awaitEvictions("move", 1)
	})
}

func TestChartKeepsABoundPodToItsRunTime(t *testing.T) {
	s := newServer(t)
	chart := s.chartIn(t, metav1.NamespaceSystem)
	s.run(t, "but not one that waits", func(t *testing.T, c *cluster) {
		c.needs(sinceAdmissionPolicies)
		c.addNode("node", "4")
		c.create(newPod("timed", "1").on("node").annotate(keys.AnnotationRunTime, "1h"), newPod("plain", "1").on("node"),
			newPod("guest", "1").on("node").label(keys.LabelInterruptible, "true"),
			newPod("waiting", "1").scheduler(corev1.DefaultSchedulerName).annotate(keys.AnnotationRunTime, "1h"))
		chart.install(t)
		edit := func(pod, field, key, value string, subresource ...string) error {
			body := fmt.Appendf(nil, `{"metadata": {%q: {%q: %s}}}`, field, key, value)
			_, err := c.pods().Patch(t.Context(), pod, types.MergePatchType, body, metav1.PatchOptions{DryRun: onlyTry}, subresource...)
			return err
		}
		c.eventually("the policy is in force", func() bool { return edit("timed", "annotations", keys.AnnotationRunTime, `"9h"`) != nil })
		for name, test := range map[string]struct {
			err     error
			refused bool
		}{
			"no run time":              {edit("timed", "annotations", keys.AnnotationRunTime, "null"), true},
			"no label, through status": {edit("guest", "labels", keys.LabelInterruptible, "null", "status"), true},
			"protection":               {edit("guest", "labels", keys.LabelDisablePreemptible, `"true"`), true},
			"another label":            {edit("guest", "labels", "app", `"web"`), false},
			"a first run time":         {edit("plain", "annotations", keys.AnnotationRunTime, `"9h"`), false},
			"while it waits":           {edit("waiting", "annotations", keys.AnnotationRunTime, `"9h"`), false},
		} {
			if (test.err != nil) != test.refused || test.refused && !strings.Contains(test.err.Error(), "cannot be changed") {
				t.Errorf("%s: got %v, want a refusal: %t", name, test.err, test.refused)
			}
		}
	})
}

func TestChartKeepsAStartedBookingToItsSpan(t *testing.T) {
	s := newServer(t)
	chart := s.chartIn(t, metav1.NamespaceSystem)
	s.run(t, "but no other Reservation", func(t *testing.T, c *cluster) {
		c.needs(sinceAdmissionPolicies)
		patch := func(name, body string, options metav1.PatchOptions, subresource ...string) error {
			_, err := c.reservations().Patch(t.Context(), name, types.MergePatchType, []byte(body), options, subresource...)
			return err
		}
		const booked = keys.AnnotationStartTime + `: "2020-01-01T00:00:00Z"`
		for name, r := range map[string]struct{ annotation, phase string }{"started": {booked, "Available"}, "ahead": {booked, "Waiting"}, "plain": {"", "Available"}} {
			c.applyf(`{apiVersion: scheduling.koordinator.sh/v1alpha1, kind: Reservation, metadata: {name: %s, annotations: {%s}},
  spec: {ttl: 1h, owners: [{labelSelector: {matchLabels: {app: a}}}], template: {spec: {containers: [{name: a}]}}}}`, name, r.annotation)
			check(t, patch(name, fmt.Sprintf(`{"status": {"phase": %q}}`, r.phase), metav1.PatchOptions{}, "status"))
		}
		chart.install(t)
		const longer, unbooked = `{"spec": {"ttl": "8h"}}`, `{"metadata": {"annotations": null}}`
		try := metav1.PatchOptions{DryRun: onlyTry}
		c.eventually("the policy is in force", func() bool { return patch("started", longer, try) != nil })
		for _, edit := range []string{longer, unbooked} {
			if err := patch("started", edit, try); err == nil || !strings.Contains(err.Error(), "cannot be changed") {
				t.Errorf("%s: got %v, want a refusal", edit, err)
			}
			check(t, patch("ahead", edit, try))
			check(t, patch("plain", edit, try))
		}
		check(t, patch("started", `{"metadata": {"labels": {"a": "b"}}}`, try))
	})
}
