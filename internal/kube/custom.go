package kube

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	topologyv1alpha1 "github.com/berth/berth/api/topology/v1alpha1"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/quota"
)

func (c *Cluster) feedCustomResources() {
	if c.features.Gangs {
		feedCustom(c, sigsv1alpha1.PodGroupResource, parsePodGroup,
			func(group *model.PodGroup) engine.Change { return engine.PodGroupSeen{PodGroup: group} },
			func(group *model.PodGroup) engine.Change { return engine.PodGroupGone{PodGroup: group} })
	}
	if c.features.Reservations {
		c.feedReservations()
	}
	if c.features.Quotas {
		c.quotas = feedCustom(c, sigsv1alpha1.ElasticQuotaResource, parseQuota,
			func(q *model.ElasticQuota) engine.Change { return engine.QuotaSeen{Quota: q} },
			func(q *model.ElasticQuota) engine.Change { return engine.QuotaGone{Quota: q} })
	}
	if c.features.Load {
		c.reports = feedCustom(c, slov1alpha1.NodeMetricResource, parseReport,
			func(report *model.NodeMetric) engine.Change { return engine.ReportSeen{Report: report} },
			func(report *model.NodeMetric) engine.Change { return engine.ReportGone{Report: report} })
	}
	if c.features.Devices.Enabled {
		feedCustom(c, schedulingv1alpha1.DeviceResource, parseInventory,
			func(cards *model.DeviceInventory) engine.Change { return engine.InventorySeen{Inventory: cards} },
			func(cards *model.DeviceInventory) engine.Change { return engine.InventoryGone{Inventory: cards} })
	}
	if c.features.CPUs.Enabled {
		feedCustom(c, topologyv1alpha1.NodeResourceTopologyResource, parseTopology,
			func(topology *model.Topology) engine.Change { return engine.TopologySeen{Topology: topology} },
			func(topology *model.Topology) engine.Change { return engine.TopologyGone{Topology: topology} })
	}
}

func feedCustom[Fact any](c *Cluster, resource schema.GroupVersionResource, parse parser[Fact], seen, gone func(Fact) engine.Change) cache.Store {
	f := newFeed(c.optional(c.asJSON(resource, parse.decode)), tellFacts(c.inbox, seen, gone))
	c.custom = append(c.custom, f)
	return f.store
}

func parsePodGroup(document []byte) (metav1.Object, *model.PodGroup) {
	object, faults := DecodeParts[sigsv1alpha1.PodGroup](document)
	group := model.ParsePodGroup(object)
	group.Faults = append(faults, group.Faults...)
	return object, group
}

func parseQuota(document []byte) (metav1.Object, *model.ElasticQuota) {
	object, faults := DecodeParts[sigsv1alpha1.ElasticQuota](document)
	q := model.ParseElasticQuota(object)
	q.Faults = append(faults, q.Faults...)
	return object, q
}

func parseReport(document []byte) (metav1.Object, *model.NodeMetric) {
	object, faults := DecodeParts[slov1alpha1.NodeMetric](document)
	report := model.ParseNodeMetric(object)
	report.Faults = append(faults, report.Faults...)
	return object, report
}

func parseInventory(document []byte) (metav1.Object, *model.DeviceInventory) {
	object, faults := DecodeParts[schedulingv1alpha1.Device](document)
	inventory := model.ParseDevice(object)
	inventory.Faults = append(faults, inventory.Faults...)
	return object, inventory
}

func parseTopology(document []byte) (metav1.Object, *model.Topology) {
	object, faults := DecodeParts[topologyv1alpha1.NodeResourceTopology](document)
	topology := model.ParseTopology(object)
	topology.Faults = append(faults, topology.Faults...)
	return object, topology
}

// MissingQuotas returns the built-in quotas that have no object yet, if there
// could be one. It is for use after [Cluster.Watch].
func (c *Cluster) MissingQuotas(ctx context.Context) []*sigsv1alpha1.ElasticQuota {
	if served, _ := c.clients.catalog.serves(ctx, sigsv1alpha1.ElasticQuotaResource); !served || !c.features.Quotas {
		return nil
	}
	missing := quota.BuiltIn(c.settings.Quotas)
	for _, key := range c.quotas.ListKeys() {
		existing, _ := cache.ParseObjectName(key)
		missing = slices.DeleteFunc(missing, func(q *sigsv1alpha1.ElasticQuota) bool { return cache.MetaObjectToName(q) == existing })
	}
	return missing
}
