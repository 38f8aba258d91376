package scenarios

import (
	"cmp"
	"testing"
	"time"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

// Each case has a quota named bad, whose max of 2 must hold whatever else is wrong.
func TestQuotaInputThatIsBadSaysSoAndLiftsNoLimit(t *testing.T) {
	bad := func() QuotaBuilder { return Quota("bad", "", "cpu=2") }
	const inCycle = "cycle"
	tests := map[string]struct {
		quotas []Object
		cause  string
		// about has the event, if that is not bad.
		about  string
		admits bool
	}{
		"missing parent":    {quotas: []Object{bad().Under("nobody")}, cause: "parent nobody does not exist"},
		"its own parent":    {quotas: []Object{bad().Parent().Under("bad")}, cause: inCycle},
		"cycle":             {quotas: []Object{bad().Parent().Under("other"), Quota("other", "", "cpu=9").Parent().Under("bad")}, cause: inCycle},
		"built-in parent":   {quotas: []Object{bad().Under(keys.DefaultQuota)}, cause: "cannot have children"},
		"orphaned ancestor": {quotas: []Object{bad().Under("org"), Quota("org", "", "cpu=9").Parent().Under("nobody")}, about: "org", cause: "nobody"},
		"negative max":      {quotas: []Object{Quota("bad", "", "cpu=-1")}, cause: "spec.max[cpu]: must not be negative"},
		"hugely negative":   {quotas: []Object{Quota("bad", "", "cpu=-1e30")}, cause: "spec.max[cpu]: must not be negative"},

		"min above max":   {quotas: []Object{Quota("bad", "cpu=9", "cpu=2")}, cause: "spec.min[cpu]: must not exceed the max", admits: true},
		"negative min":    {quotas: []Object{Quota("bad", "cpu=-1", "cpu=2")}, cause: "spec.min[cpu]: must not be negative", admits: true},
		"huge min":        {quotas: []Object{Quota("bad", "cpu=1e30", "cpu=2")}, cause: "spec.min[cpu]", admits: true},
		"min without max": {quotas: []Object{Quota("bad", "memory=1Gi", "cpu=2")}, cause: "spec.min[memory]", admits: true},
		"huge max":        {quotas: []Object{Quota("bad", "", "cpu=2,memory=1e30")}, cause: "spec.max[memory]: is too large", admits: true},
		"weight is not JSON": {
			quotas: []Object{quotaAnnotated(bad(), keys.AnnotationQuotaSharedWeight, "{")}, cause: keys.AnnotationQuotaSharedWeight, admits: true,
		},
		"negative weight": {
			quotas: []Object{quotaAnnotated(bad(), keys.AnnotationQuotaSharedWeight, `{"cpu":-1}`)}, cause: keys.AnnotationQuotaSharedWeight, admits: true,
		},
		"namespaces are not JSON": {
			quotas: []Object{quotaAnnotated(bad(), keys.AnnotationQuotaNamespaces, "a,b")}, cause: keys.AnnotationQuotaNamespaces, admits: true,
		},
		"unreadable switch": {quotas: []Object{bad().Label(keys.LabelQuotaAllowLentResource, "no")}, cause: keys.LabelQuotaAllowLentResource, admits: true},
		"parent is a leaf": {
			quotas: []Object{Quota("bad", "", "cpu=9").Under("org"), Quota("org", "", "cpu=2")}, cause: keys.LabelQuotaIsParent, admits: true,
		},
		"max lacks the parent's resource": {
			quotas: []Object{Quota("bad", "", "").Under("org"), Quota("org", "", "cpu=2").Parent()}, cause: "spec.max[cpu]: is missing", admits: true,
		},
		"over-promised mins": {
			quotas: []Object{Quota("bad", "cpu=2", "cpu=2").Under("org"), Quota("org", "cpu=1", "cpu=9").Parent()},
			about:  "org", cause: "the children's mins add up to 2", admits: true,
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			quotaBothWays(t, func(t *testing.T, options Options) {
				c := New(t, options, Node("n", "cpu=16"), Quota("good", "cpu=1", "cpu=4"), Pod("neighbour", "cpu=4").InQuota("good"),
					Pod("within", "cpu=2").InQuota("bad"), Pod("beyond", "cpu=3").InQuota("bad"))
				c.Apply(test.quotas...)
				if test.admits {
					c.ExpectPlaced("neighbour", "within")
					c.ExpectWaiting("beyond", model.WaitingForQuota)
				} else {
					c.ExpectPlaced("neighbour")
					quotaExpectWaiters(t, c, 2, model.WaitingForQuota, test.cause)
				}
				gangExpectRest(t, c)
				gangExpectEvent(t, c, cmp.Or(test.about, "bad"), "Invalid", test.cause)
				if events := c.EventsOf("good"); len(events) > 0 {
					t.Errorf("the sound quota got %+v", events)
				}
			})
		})
	}
}

func TestQuotaNameStaysWithTheOldest(t *testing.T) {
	c := New(t, trusting(), Node("n", "cpu=16"), Quota("z/team", "", "cpu=2"))
	c.Advance(time.Minute)
	c.Apply(Quota("team/team", "", "cpu=16"),
		Pod("within", "cpu=2").InQuota("team"), Pod("beyond", "cpu=3").InQuota("team"), Pod("team/by-namespace", "cpu=1"))
	c.ExpectPlaced("within")
	c.ExpectWaiting("beyond", model.WaitingForQuota, "over its max of 2 cpu")
	c.ExpectWaiting("team/by-namespace", model.WaitingForQuota, "the name is taken by z/team")
	gangExpectEvent(t, c, "team/team", "Invalid", "metadata.name: the name is taken by z/team")

	c.Delete(Quota("z/team", "", ""))
	c.ExpectPlaced("within", "beyond", "team/by-namespace")
}

func TestQuotaThatLosesItsParentKeepsItsPodsAndRecovers(t *testing.T) {
	org := Quota("org", "", "cpu=8").Parent()
	c := New(t, Options{}, Node("n", "cpu=16"), org, Quota("q", "", "cpu=8").Under("org"), Pod("early", "cpu=2").InQuota("q"))
	c.ExpectPlaced("early")

	c.Delete(org)
	c.Apply(Pod("late", "cpu=2").InQuota("q"))
	c.ExpectWaiting("late", model.WaitingForQuota, "Invalid quota", "parent org does not exist")
	c.Advance(time.Hour)
	quotaExpectUsed(t, c, "q=2")

	c.Apply(org)
	quotaExpectUsed(t, c, "org=4,q=4")
}
