package kinds

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"sigs.k8s.io/yaml"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/model"
)

func TestDecodePartsLeavesOutOnlyWhatIsWrong(t *testing.T) {
	for name, test := range map[string]struct {
		document, kept string
		faults         model.Faults
	}{
		"nothing": {
			document: `{metadata: {name: r, managedFields: [{manager: m}]}, spec: {ttl: 1h, future: 1}}`,
			kept:     `{metadata: {name: r}, spec: {ttl: 1h}}`,
		},
		"a quantity in a list": {
			document: `{spec: {template: {spec: {containers: [{name: a}, {name: b, resources: {requests: {cpu: abc, memory: 1Gi}}}]}}}}`,
			kept:     `{spec: {template: {spec: {containers: [{name: a}, {name: b, resources: {requests: {memory: 1Gi}}}]}}}}`,
			faults:   model.Faults{{Field: "spec.template.spec.containers[1].resources.requests.cpu", Blocking: true}},
		},
		"a quantity that would take for ever to read": {
			document: `{spec: {template: {spec: {overhead: {cpu: "1e-999999999", memory: 1Gi}}}}}`,
			kept:     `{spec: {template: {spec: {overhead: {memory: 1Gi}}}}}`,
			faults:   model.Faults{{Field: "spec.template.spec.overhead.cpu", Blocking: true}},
		},
		"a whole item": {
			document: `{spec: {template: {spec: {containers: [7, {name: b}]}}}}`,
			kept:     `{spec: {template: {spec: {containers: [{name: b}]}}}}`,
			faults:   model.Faults{{Field: "spec.template.spec.containers[0]", Blocking: true}},
		},
		"a map for a list, and a list for a map": {
			document: `{spec: {template: {spec: {containers: {name: a}, nodeSelector: [a], schedulerName: berth}}}}`,
			kept:     `{spec: {template: {spec: {schedulerName: berth}}}}`,
			faults: model.Faults{
				{Field: "spec.template.spec.containers", Blocking: true},
				{Field: "spec.template.spec.nodeSelector", Blocking: true},
			},
		},
		"a field of the status, which does not block": {
			document: `{metadata: {name: r}, status: {phase: Available, allocated: {cpu: x}}}`,
			kept:     `{metadata: {name: r}, status: {phase: Available, allocated: {}}}`,
			faults:   model.Faults{{Field: "status.allocated.cpu"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			document, err := yaml.YAMLToJSON([]byte(test.document))
			if err != nil {
				t.Fatal(err)
			}
			var want schedulingv1alpha1.Reservation
			if err := yaml.UnmarshalStrict([]byte(test.kept), &want); err != nil {
				t.Fatal(err)
			}

			got, faults := DecodeParts[schedulingv1alpha1.Reservation](document)
			if diff := cmp.Diff(&want, got); diff != "" {
				t.Errorf("object (-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(test.faults, faults, cmpopts.IgnoreFields(model.Fault{}, "Problem")); diff != "" {
				t.Errorf("faults (-want +got):\n%s", diff)
			}
		})
	}
}
