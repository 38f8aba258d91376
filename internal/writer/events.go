package writer

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	recordutil "k8s.io/client-go/tools/record/util"
	"k8s.io/klog/v2"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
)

// Events are written directly, through the API that every server has. client-go's
// broadcaster drops all past a thousand, and merges repeats that the engine never sends.
const (
	maxQueuedEvents = 1 << 17
	maxMessageBytes = 1024

	component  = "berth"
	scheduling = "Scheduling"
)

type event struct {
	model.Event
	about          model.Ref
	source, action string
	at             time.Time
}

// Record implements [engine.Writer].
func (w *Writer) Record(about model.Ref, e model.Event) { w.record(about, component, scheduling, e) }

// record drops the event if too many are waiting: none is worth delaying a bind.
func (w *Writer) record(about model.Ref, source, action string, e model.Event) {
	select {
	case w.events <- &event{Event: e, about: about, source: source, action: action, at: w.clock.Now()}:
	default:
	}
}

// serveEvents returns once flush is closed and no event is left.
func (w *Writer) serveEvents(ctx context.Context, flush <-chan struct{}) {
	for ctx.Err() == nil {
		select {
		case e := <-w.events:
			w.sendEvent(ctx, e)
		case <-flush:
			if len(w.events) == 0 {
				return
			}
		}
	}
}

func (w *Writer) sendEvent(ctx context.Context, e *event) {
	object := e.object()
	err := w.clients.Builtin.CoreV1().RESTClient().Post().Timeout(requestTimeout).
		Namespace(object.Namespace).Resource("events").Body(object).Do(ctx).Error()
	if err != nil && ctx.Err() == nil {
		klog.FromContext(ctx).V(1).Info("Could not record an event", "object", e.about, "reason", e.Reason, "err", err)
	}
}

func (e *event) object() *corev1.Event {
	const ellipsis = " ..."
	message, eventType := e.Message, corev1.EventTypeNormal
	if len(message) > maxMessageBytes {
		message = strings.ToValidUTF8(message[:maxMessageBytes-len(ellipsis)], "") + ellipsis
	}
	if e.Warning {
		eventType = corev1.EventTypeWarning
	}
	about := corev1.ObjectReference{Namespace: e.about.Namespace, Name: e.about.Name, UID: e.about.UID}
	if kind := kinds.Named(e.about.Kind); kind != nil {
		about.SetGroupVersionKind(kind.GroupVersionKind)
	}
	return &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{
			Name:      recordutil.GenerateEventName(e.about.Name, e.at.UnixNano()),
			Namespace: cmp.Or(e.about.Namespace, metav1.NamespaceDefault),
		},
		InvolvedObject: about,
		Type:           eventType, Reason: e.Reason, Message: message, Action: e.action,
		Source: corev1.EventSource{Component: e.source}, ReportingController: e.source,
		FirstTimestamp: metav1.NewTime(e.at), LastTimestamp: metav1.NewTime(e.at), Count: 1,
	}
}

// Recorder returns the recorder for upstream's plugins, which report on pods only.
func (w *Writer) Recorder() events.EventRecorderLogger { return pluginRecorder{w} }

type pluginRecorder struct{ writer *Writer }

func (r pluginRecorder) WithLogger(klog.Logger) events.EventRecorderLogger { return r }

func (r pluginRecorder) Eventf(regarding, _ runtime.Object, eventType, reason, action, note string, args ...any) {
	if pod, isPod := regarding.(*corev1.Pod); isPod {
		about := model.Ref{Kind: model.KindPod, Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}
		r.writer.record(about, model.SchedulerNameOf(pod), action, model.Event{
			Warning: eventType == corev1.EventTypeWarning, Reason: reason, Message: fmt.Sprintf(note, args...),
		})
	}
}
