package snapshot

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
)

func TestOnlyWhatSchedulingReadsChangesAMirror(t *testing.T) {
	mirror := &Mirror{}
	nodes := &mirroredKind{mirror: mirror, kind: kinds.Named(model.KindNode)}
	node := func(version string, ready corev1.ConditionStatus) *corev1.Node {
		return &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: "n", ResourceVersion: version},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready, Message: "heartbeat " + version}}},
		}
	}
	for _, step := range []struct {
		name    string
		do      func() error
		changes bool
	}{
		{"the first list", func() error { return nodes.Replace([]any{node("1", corev1.ConditionTrue)}, "") }, true},
		{"a heartbeat", func() error { return nodes.Update(node("2", corev1.ConditionTrue)) }, false},
		{"the same list again", func() error { return nodes.Replace([]any{node("3", corev1.ConditionTrue)}, "") }, false},
		{"a failure", func() error { return nodes.Update(node("4", corev1.ConditionFalse)) }, true},
		{"a list without the node", func() error { return nodes.Replace(nil, "") }, true},
	} {
		before := mirror.Freshness().Changes
		check(t, step.do())
		if changed := mirror.Freshness().Changes != before; changed != step.changes {
			t.Errorf("%s: changed is %t", step.name, changed)
		}
	}
}
