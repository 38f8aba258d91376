package quota

import (
	"testing"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

func TestWhichQuotaServesWhom(t *testing.T) {
	c := newCluster(t, defaults(), "99",
		newQuota("a", "", "9", in("a"), asParent()), newQuota("a-child", "", "9", under("a")),
		newQuota("guest", "", "9", under("a"), annotation(keys.AnnotationQuotaNamespaces, `["g"]`)),
		newQuota("second", "", "9", annotation(keys.AnnotationQuotaNamespaces, `["a"]`)), newQuota("open", "", "9"))
	for _, tc := range []struct {
		namespace, label string
		critical         bool
		home             string
		admitted         bool
	}{
		{"a", "", false, "a", true},
		{"a", "a-child", false, "a-child", true},
		{"a", "second", false, "second", true},
		{"a", "guest", false, "a", false},
		{"a", "open", false, "a", false},
		{"a", keys.RootQuota, false, "a", false},
		{"a", keys.SystemQuota, true, "a", false},
		{"g", "guest", false, "guest", true},
		{"g", "a", false, "guest", false},
		{"c", "open", false, "open", true},
		{"c", "a-child", false, keys.DefaultQuota, false},
		{"c", "typo", false, keys.DefaultQuota, false},
		{"c", keys.SystemQuota, false, keys.DefaultQuota, false},
		{"c", keys.SystemQuota, true, keys.SystemQuota, true},
		{"kube-system", keys.SystemQuota, false, keys.SystemQuota, true},
	} {
		pod := c.pod(tc.label, "1")
		if pod.Object.Namespace = tc.namespace; tc.critical {
			pod.Priority = 2_000_000_000
		}
		home, admitted := c.HomeOf(pod).String(), c.Admit(pod, nil) == nil
		if home != tc.home || admitted != tc.admitted || admitted != (c.PodFaults(pod) == nil) {
			t.Errorf("%+v: charged to %s, admitted %t, faults %v", tc, home, admitted, c.PodFaults(pod))
		}
	}
}

func TestNonPreemptiblePodsHaveNoMinOfWhatOnlyTheMaxLists(t *testing.T) {
	c := newCluster(t, defaults(), "9 gpu=9", newQuota("q", "gpu=2", "9 gpu=9 pods=9"))
	c.refused(c.submit(nonPreemptible(c.pod("q", "1 gpu=1"))), model.WaitingForQuota, "1 cpu over its min of 0 cpu")
	c.admitted(c.submit(nonPreemptible(c.pod("q", "gpu=1"))))
	c.admitted(c.submit(nonPreemptible(c.pod("", "1"))))
}

func TestReservationsPassAMinIntoRoomThatNoMinCovers(t *testing.T) {
	c := newCluster(t, defaults(), "20", append(organisation(), newQuota("q", "1", "20"))...)
	c.refused(c.submit(standIn(c.pod("a", "6"))), model.WaitingForQuota, "in room that other quotas' mins cover")
	c.admitted(c.submit(standIn(c.pod("q", "10"))))
	refusal := c.refused(c.submit(standIn(c.pod("q", "1"))), model.WaitingForQuota, "over its min")
	c.AddCapacity(amounts("1"))
	c.wantRelieved(refusal, true)
}
