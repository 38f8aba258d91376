package load

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	"github.com/berth/berth/internal/model"
)

// FromMetricsAPI turns samples from metrics.k8s.io into one report for each
// node. A pod's sample does not name its node, so find looks the pod up.
func FromMetricsAPI(
	nodes []metricsv1beta1.NodeMetrics,
	pods []metricsv1beta1.PodMetrics,
	find func(namespace, name string) (*model.Pod, bool),
) []*model.NodeMetric {
	reports := make([]*model.NodeMetric, len(nodes))
	byNode := make(map[string]*model.NodeMetric, len(nodes))
	for i := range nodes {
		reports[i] = reportOfSample(&nodes[i])
		byNode[nodes[i].Name] = reports[i]
	}
	for i := range pods {
		sample := &pods[i]
		pod, found := find(sample.Namespace, sample.Name)
		// An older sample is of an earlier pod that had the same name.
		if !found || sample.Timestamp.Time.Before(pod.Load.Placed) {
			continue
		}
		if metric, found := byNode[pod.NodeName]; found {
			addPodSample(metric, pod, sample)
		}
	}
	return reports
}

func reportOfSample(sample *metricsv1beta1.NodeMetrics) *model.NodeMetric {
	usage := model.LoadAmountsOf(sample.Usage)
	return &model.NodeMetric{
		Ref:     model.Ref{Kind: model.KindNodeMetric, Name: sample.Name},
		Updated: sample.Timestamp.Time,
		// The window can be a few seconds, in which a new pod has hardly started.
		Interval: max(sample.Window.Duration, model.DefaultReportInterval),
		Usage:    usage,
		System:   slices.Clone(usage),
		Pods:     map[types.NamespacedName]model.PodUsage{},
	}
}

// addPodSample enters a pod's usage, and takes it out of the system's.
func addPodSample(metric *model.NodeMetric, pod *model.Pod, sample *metricsv1beta1.PodMetrics) {
	sum := corev1.ResourceList{}
	for _, container := range sample.Containers {
		for name, quantity := range container.Usage {
			running := sum[name]
			running.Add(quantity)
			sum[name] = running
		}
	}
	usage := model.LoadAmountsOf(sum)
	if usage == nil {
		return
	}
	metric.Pods[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] = model.PodUsage{
		Usage: usage,
		Prod:  pod.Load.Class == slov1alpha1.PriorityProd,
	}
	for i, system := range metric.System {
		metric.System[i].Amount = max(system.Amount-usage.Of(system.Name), 0)
	}
}
