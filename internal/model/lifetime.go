package model

import (
	"fmt"
	"iter"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/api/keys"
)

// Lifetime is what a pod says of how long it needs its room. Each zero field says nothing.
type Lifetime struct {
	// Limit is its activeDeadlineSeconds, and Deadline the time at which its Job's runs out.
	// Kubernetes enforces both.
	Limit    time.Duration
	Deadline time.Time
	// Declared is its annotation, which only an eviction enforces.
	Declared time.Duration
	// Yields says that no label or priority class keeps it from such an eviction.
	Yields bool
	// Interruptible implies Yields.
	Interruptible bool
	// Irreplaceable says that its Job would fail if it were evicted.
	Irreplaceable bool
}

func (p *Pod) parseLifetime() {
	l := &p.Lifetime
	l.Yields = !p.Tenure.Protected && !p.Tenure.Static && !p.Tenure.DaemonSet && !p.Critical()
	if seconds := p.Object.Spec.ActiveDeadlineSeconds; seconds != nil {
		l.Limit = time.Duration(*seconds) * time.Second
	}
	if value, given := p.Object.Annotations[keys.AnnotationRunTime]; given {
		if declared, err := time.ParseDuration(strings.TrimSpace(value)); err == nil && declared > 0 {
			l.Declared = declared
		} else {
			p.Faults = append(p.Faults, Fault{
				Field:   AnnotationField(keys.AnnotationRunTime),
				Problem: fmt.Sprintf("%.64q is not a positive duration such as 90m or 48h, and is ignored", value),
			})
		}
	}
	switch value := p.Object.Labels[keys.LabelInterruptible]; strings.ToLower(strings.TrimSpace(value)) {
	case "", "false":
	case "true":
		if l.Interruptible = l.Yields; !l.Yields {
			p.Faults = append(p.Faults, Fault{Field: LabelField(keys.LabelInterruptible), Problem: "is ignored, since the pod is protected from eviction"})
		}
	default:
		p.Faults = append(p.Faults, Fault{Field: LabelField(keys.LabelInterruptible), Problem: fmt.Sprintf("%q is not true or false, and is ignored", value)})
	}
}

// RunTime is the longest that the pod says it will run, or zero.
func (l *Lifetime) RunTime() time.Duration { return shorter(l.Limit, l.Declared) }

// RunTimeOf is the longest run time among some pods, or zero if one has none that it could be held to.
func RunTimeOf(pods iter.Seq[*Pod]) (longest time.Duration) {
	for pod := range pods {
		runTime := pod.Lifetime.RunTime()
		if !pod.Lifetime.Yields {
			runTime = pod.Lifetime.Limit
		}
		if runTime == 0 {
			return 0
		}
		longest = max(longest, runTime)
	}
	return longest
}

// Timed reports whether the pod has a declared end.
func (l *Lifetime) Timed() bool { return l.RunTime() > 0 || !l.Deadline.IsZero() }

// End is the declared end of a pod that starts at that time, or zero.
func (l *Lifetime) End(started time.Time) time.Time {
	return Earlier(after(started, l.RunTime()), l.Deadline)
}

// ForcedEnd is when Kubernetes stops a pod that starts at that time, or zero.
func (l *Lifetime) ForcedEnd(started time.Time) time.Time {
	return Earlier(after(started, l.Limit), l.Deadline)
}

// End is when a bound pod says that it will have ended, or zero.
func (p *Pod) End() time.Time {
	if !p.Lifetime.Timed() {
		return time.Time{}
	}
	return p.Lifetime.End(p.Started())
}

// Finite reports whether the pod is work that ends, and not a service or a Reservation.
func (p *Pod) Finite() bool {
	return p.Lifetime.Timed() || p.Reservation == nil && p.Object.Spec.RestartPolicy != corev1.RestartPolicyAlways
}

// Job returns the UID of the Job that controls the pod, if one does.
func (p *Pod) Job() types.UID {
	if owner := p.Controller; owner != nil && owner.Kind == string(KindJob) && p.Reservation == nil {
		return owner.UID
	}
	return ""
}

// Replacement stands for the pod that a controller will make in place of a bound one.
func (p *Pod) Replacement() *Pod {
	next, object := *p, *p.Object
	object.UID, object.Spec.NodeName, object.Status = p.UID+"/replacement", "", corev1.PodStatus{}
	next.Object, next.UID, next.NodeName = &object, object.UID, ""
	next.Devices.Granted, next.CPUs.Granted = nil, CPUGrant{}
	next.Reservations.Allocated, next.Reservations.Charged = "", ""
	return &next
}

// WithLifetime returns the pod with another lifetime.
func (p *Pod) WithLifetime(l Lifetime) *Pod {
	if l == p.Lifetime {
		return p
	}
	copied := *p
	copied.Lifetime = l
	return &copied
}

// HeldTo returns a lifetime that is no longer than the one for which a pod was given its
// room. Its labels and annotations can be edited afterwards.
func (l Lifetime) HeldTo(given Lifetime) Lifetime {
	l.Declared, l.Interruptible = shorter(l.Declared, given.Declared), l.Interruptible || given.Interruptible
	l.Yields = l.Yields || given.Yields && (given.Interruptible || given.Declared > 0)
	return l
}

// Earlier takes the zero time for never.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Later takes the zero time for never.
func Later(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return a
	}
	return b
}

// shorter and after take a zero duration for an endless one.
func shorter(a, b time.Duration) time.Duration {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

func after(start time.Time, length time.Duration) time.Time {
	if length == 0 {
		return time.Time{}
	}
	return start.Add(length)
}
