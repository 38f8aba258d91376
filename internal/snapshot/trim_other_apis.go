package snapshot

import (
	batchv1 "k8s.io/api/batch/v1"
	schedulingv1alpha3 "k8s.io/api/scheduling/v1alpha3"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"

	"github.com/berth/berth/internal/otherapis/hypernodes"
	"github.com/berth/berth/internal/otherapis/schedulerplugins"
	"github.com/berth/berth/internal/otherapis/volcano"
	"github.com/berth/berth/internal/otherapis/workloads"
	"github.com/berth/berth/internal/replica"
)

// trimOtherAPI drops the conditions of PodGroups, whose messages may quote a webhook.
func trimOtherAPI(object replica.Object) {
	switch o := object.(type) {
	case *schedulerplugins.PodGroup:
		*o = schedulerplugins.PodGroup{ObjectMeta: keptMeta(o.ObjectMeta), Spec: o.Spec, Status: o.Status}
	case *schedulerplugins.ElasticQuota:
		*o = schedulerplugins.ElasticQuota{ObjectMeta: keptMeta(o.ObjectMeta), Spec: o.Spec, Status: o.Status}
	case *volcano.PodGroup:
		*o = volcano.PodGroup{ObjectMeta: keptMeta(o.ObjectMeta), Spec: o.Spec, Status: volcano.PodGroupStatus{Phase: o.Status.Phase}}
	case *hypernodes.HyperNode:
		*o = hypernodes.HyperNode{ObjectMeta: keptMeta(o.ObjectMeta), Spec: o.Spec}
	case *schedulingv1beta1.PodGroup:
		*o = schedulingv1beta1.PodGroup{ObjectMeta: keptMeta(o.ObjectMeta), Spec: o.Spec}
	case *schedulingv1alpha3.CompositePodGroup:
		*o = schedulingv1alpha3.CompositePodGroup{ObjectMeta: keptMeta(o.ObjectMeta), Spec: o.Spec}
	case *batchv1.Job:
		*o = keptJob(o)
	case *workloads.JobSet:
		o.ObjectMeta = keptMeta(o.ObjectMeta)
		for _, job := range o.Spec.ReplicatedJobs {
			keptKeys(job.Template.Metadata.Annotations)
			keptKeys(job.Template.Spec.Template.Metadata.Annotations)
		}
	case *workloads.LeaderWorkerSet:
		o.ObjectMeta = keptMeta(o.ObjectMeta)
		if keptKeys(o.Spec.Template.Worker.Metadata.Annotations); o.Spec.Template.Leader != nil {
			keptKeys(o.Spec.Template.Leader.Metadata.Annotations)
		}
	}
}
