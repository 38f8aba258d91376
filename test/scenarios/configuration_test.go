package scenarios

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func TestSettingOneArgLeavesQuotasOn(t *testing.T) {
	c := New(t, Options{Config: profileFile("pluginConfig: [{name: Berth, args: {minRunTime: 10m}}]")},
		Node("a", "cpu=8"), Quota("team", "cpu=2", "cpu=2"), Pod("large", "cpu=4").InQuota("team"))
	c.Settle()
	c.ExpectWaiting("large", model.WaitingForQuota)
}

func TestPreemptionWithoutDefaultPreemption(t *testing.T) {
	const plugins = "plugins: {postFilter: {disabled: [{name: '*'}], enabled: [{name: Reservation}, {name: Coscheduling}, {name: ElasticQuota}]}}"
	for name, tc := range map[string]struct {
		args, victimsQuota, quota string
		evicts                    bool
	}{
		"enablePreemption evicts from any quota":       {"enablePreemption: true", "other", "team", true},
		"enablePreemption serves pods without a quota": {"enablePreemption: true", "", "", true},
		"ElasticQuota alone evicts in its own quota":   {"", "team", "team", true},
		"ElasticQuota alone spares other quotas":       {"", "other", "team", false},
		"ElasticQuota alone spares the default quota":  {"", "", "", false},
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{Config: profileFile(plugins + ", pluginConfig: [{name: Coscheduling, args: {" + tc.args + "}}]")},
				Node("a", "cpu=4"), Quota("team", "cpu=4", "cpu=8"), Quota("other", "cpu=0", "cpu=8"),
				Pod("low", "cpu=4").InQuota(tc.victimsQuota).On("a"), Pod("urgent", "cpu=4").InQuota(tc.quota).Priority(9))
			c.Settle()
			if evicted := len(c.Evicted) > 0; evicted != tc.evicts {
				t.Errorf("evicted %q; the waits are %v", c.Evicted, c.Waits())
			}
		})
	}
}

func TestKeysOfAFeatureThatIsOffGetOneWarning(t *testing.T) {
	allOff := Options{Config: profileFile("plugins: {preBind: {enabled: [{name: DefaultPreBind}]}}")}
	for plugin, pod := range map[string]PodBuilder{
		"Coscheduling":        Pod("p", "cpu=1").InGang("g", 2),
		"ElasticQuota":        Pod("p", "cpu=1").InQuota("team"),
		"Reservation":         Pod("p", "cpu=1").Annotate(keys.AnnotationReservationAffinity, "{}"),
		"DeviceShare":         Pod("p", "cpu=1,koordinator.sh/gpu=50"),
		"NodeNUMAResource":    Pod("p", "cpu=1").Annotate(keys.AnnotationNUMATopologySpec, `{"numaTopologyPolicy":"Restricted"}`),
		"SchedulingHint":      Pod("p", "cpu=1").Annotate(keys.AnnotationSchedulingHint, `{"nodeNames":["b"]}`),
		"LoadAwareScheduling": Pod("p", "cpu=1").Annotate(keys.AnnotationLoadSecondsAfterScheduled, "5"),
	} {
		t.Run(plugin, func(t *testing.T) {
			warnings := func(c *Cluster, name string) (count int) {
				for _, event := range c.EventsOf(name) {
					if event.Warning && strings.Contains(event.Message, "the plugin "+plugin+" is not enabled in profile berth") {
						count++
					}
				}
				return count
			}
			c := New(t, allOff, pod, Pod("plain", "cpu=1,nvidia.com/gpu=1"))
			c.Settle()
			Edit(c, "p", func(p *corev1.Pod) {
				p.Labels = map[string]string{"edited": "true", keys.LabelQuotaName: p.Labels[keys.LabelQuotaName]}
			})
			c.Apply(Node("a", "cpu=4,koordinator.sh/gpu=100,nvidia.com/gpu=1"))
			c.Settle()
			c.ExpectPlaced("p", "plain")
			on := New(t, Options{}, pod)
			on.Settle()
			if got := [...]int{warnings(c, "p"), warnings(c, "plain"), warnings(on, "p")}; got != [...]int{1, 0, 0} {
				t.Errorf("the pod, a plain pod and the pod under the defaults got %v warnings", got)
			}
		})
	}
}
