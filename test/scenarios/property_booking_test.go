package scenarios

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

// bookedWorld plays the kubelets and the users of a cluster with bookings, in steps of half a minute.
type bookedWorld struct {
	*dice
	*Cluster
	quotas bool
	// ends has when each pod will really end, counted from its start. Some outrun their run time.
	ends map[string]time.Duration
	// asked has the bookings that have not begun.
	asked map[string]askedBooking
	// promised has those that have been seen with a node.
	promised map[string]bool
}

type askedBooking struct {
	start time.Duration
	owner PodBuilder
}

func TestBookingsStartOnTime(t *testing.T) {
	started := 0
	rapid.Check(t, func(t *rapid.T) {
		d := &dice{T: t}
		w := &bookedWorld{dice: d, quotas: d.oneIn(2), ends: map[string]time.Duration{}, asked: map[string]askedBooking{}, promised: map[string]bool{}}
		w.Cluster = New(d, Options{PlainOnly: d.oneIn(5)}, Node("n1", "cpu=8"), Node("n2", "cpu=8"), Node("n3", "cpu=4"))
		if w.VictimsLinger = true; w.quotas {
			w.Apply(Quota("left", "cpu=8", "cpu=12"), Quota("right", "cpu=4", "cpu=16"))
		}
		for step := 0; step < 60 || len(w.asked) > 0; step++ {
			if step < 60 {
				w.act()
			}
			w.Drain()
			w.notePromises()
			w.Advance(30 * time.Second)
			w.endPods()
			started += w.checkStarts()
			checkNothingOverfull(d, w.Cluster)
		}
	})
	if started == 0 {
		t.Error("no booking has started")
	}
}

func (w *bookedWorld) minutes(least, most int) time.Duration {
	return time.Duration(rapid.IntRange(least, most).Draw(w.T, "minutes")) * time.Minute
}

func (w *bookedWorld) shaped(name, requests, quota string) PodBuilder {
	pod := Pod(name, requests).With(func(p *corev1.Pod) {
		p.Spec.RestartPolicy, p.Spec.TerminationGracePeriodSeconds = corev1.RestartPolicyNever, new(int64(GracePeriod/time.Second))
	})
	if w.quotas {
		pod.InQuota(quota)
	}
	return pod
}

func (w *bookedWorld) act() {
	w.made++
	name, requests, quota := fmt.Sprint("job-", w.made), pick(w.dice, "cpu=1", "cpu=2", "cpu=4", "cpu=8"), pick(w.dice, "left", "right")
	members := pick(w.dice, 1, 1, 1, 2)
	kind, length, start, priority := rapid.IntRange(0, 9).Draw(w.T, "kind"), w.minutes(1, 12), w.Clock.Since(Start())+w.minutes(1, 15), pick[int32](w.dice, 0, 0, 100)
	for i := range members {
		member := fmt.Sprint(name, "-", i)
		pod := w.shaped(member, requests, quota)
		if members > 1 {
			pod.InGang(name, members)
		}
		switch kind {
		case 0, 1:
			w.Apply(bookingFor(pod, start, length+2*time.Minute))
			w.asked[member] = askedBooking{start, w.shaped("owner-of-"+member, requests, quota).Label("for", member)}
		case 2:
			w.Apply(pod.Priority(priority))
			w.ends[member] = length
		case 3, 4:
			w.Apply(killedAfter(length, pod).Priority(priority))
			w.ends[member] = length
		case 5, 6:
			w.Apply(declaring(length, pod).Priority(priority))
			w.ends[member] = length * pick[time.Duration](w.dice, 1, 100)
		case 7, 8:
			w.Apply(yielding(pod).Priority(priority))
		default:
			w.Restart()
		}
	}
}

func (w *bookedWorld) notePromises() {
	booked := w.Booked()
	for name := range w.asked {
		if w.promised[name] && booked[name] == "" {
			w.Fatalf("%s has lost its node: %v\n%s", name, w.Waits()[name], w.describe())
		}
		w.promised[name] = booked[name] != ""
	}
}

func (w *bookedWorld) endPods() {
	for _, pod := range All[*corev1.Pod](w.Cluster) {
		length, ends := w.ends[pod.Name]
		if pod.DeletionTimestamp != nil && !pod.DeletionTimestamp.After(w.Clock.Now()) ||
			ends && pod.Spec.NodeName != "" && w.Clock.Since(model.ParsePod(pod).Started()) >= length {
			w.Delete(pod)
		}
	}
	w.Drain()
}

// checkStarts submits the owners of the bookings whose time has come, and counts those.
func (w *bookedWorld) checkStarts() (started int) {
	for _, name := range slices.Sorted(maps.Keys(w.asked)) {
		asked := w.asked[name]
		if asked.start > w.Clock.Since(Start()) {
			continue
		}
		if delete(w.asked, name); !w.promised[name] {
			continue
		}
		w.Apply(asked.owner)
		w.Drain()
		placed := w.Placements()
		if placed[name] == "" || placed[asked.owner.Name] != placed[name] || Get[*corev1.Pod](w.Cluster, asked.owner.Name).Annotations[keys.AnnotationReservationAllocated] == "" {
			w.Fatalf("at its start, %s (%s) or its owner (%v) is not placed:\n%s", name, readiness(w.Cluster, name), w.Waits()[asked.owner.Name], w.describe())
		}
		w.ends[asked.owner.Name], started = w.minutes(1, 30), started+1
	}
	return started
}

func (w *bookedWorld) describe() string {
	lines := []string{"at " + model.FormatTime(w.Clock.Now())}
	for node := range w.Engine.Ledger().Nodes() {
		for claim := range node.Claims() {
			pod := claim.Pod
			lines = append(lines, fmt.Sprintf("%s: %s in %q, state %d, holds %s, started %s, limit %v, run time %v, interruptible %v, terminating %v, booked %v",
				node.Name, pod.Name, pod.Quota.Name, claim.State(), claim.Held, model.FormatTime(pod.Started()),
				pod.Lifetime.Limit, pod.Lifetime.Declared, pod.Lifetime.Interruptible, pod.Terminating, pod.Span()))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
