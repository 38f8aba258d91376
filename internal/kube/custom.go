package kube

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/quota"
)

func (c *Cluster) watchCustomResources(ctx context.Context, reservations *reservationFeed) error {
	var failures [4]error
	if c.features.Gangs {
		_, failures[0] = watchCustom(ctx, c, sigsv1alpha1.PodGroupResource, parsePodGroup,
			func(group *model.PodGroup) { c.inbox.Add(engine.PodGroupSeen{PodGroup: group}) },
			func(group *model.PodGroup) { c.inbox.Add(engine.PodGroupGone{PodGroup: group}) })
	}
	if c.features.Reservations {
		_, failures[1] = watchCustom(ctx, c, schedulingv1alpha1.ReservationResource, readReservation, reservations.seen, reservations.gone)
	}
	if c.features.Quotas {
		c.quotas, failures[2] = watchCustom(ctx, c, sigsv1alpha1.ElasticQuotaResource, parseQuota,
			func(q *model.ElasticQuota) { c.inbox.Add(engine.QuotaSeen{Quota: q}) },
			func(q *model.ElasticQuota) { c.inbox.Add(engine.QuotaGone{Quota: q}) })
	}
	if c.features.Load {
		c.reports, failures[3] = watchCustom(ctx, c, slov1alpha1.NodeMetricResource, parseReport,
			func(report *model.NodeMetric) { c.inbox.Add(engine.ReportSeen{Report: report}) },
			func(report *model.NodeMetric) { c.inbox.Add(engine.ReportGone{Report: report}) })
	}
	return errors.Join(failures[:]...)
}

func watchCustom[Fact any](ctx context.Context, c *Cluster, resource schema.GroupVersionResource, parse parser[Fact], seen, gone func(Fact)) (cache.Store, error) {
	informer := c.optionalInformer(&parsed[Fact]{}, resource, jsonSource[Fact]{client: c.clients.JSON, path: Path(resource, ""), parse: parse})
	if err := follow(c, informer, func(p *parsed[Fact]) { seen(p.fact) }, func(p *parsed[Fact]) { gone(p.fact) }); err != nil {
		return nil, err
	}
	go informer.RunWithContext(ctx)
	return informer.GetStore(), nil
}

func parsePodGroup(document []byte) (metav1.Object, *model.PodGroup) {
	object, faults := decodeParts[sigsv1alpha1.PodGroup](document)
	group := model.ParsePodGroup(object)
	group.Faults = append(faults, group.Faults...)
	return object, group
}

func parseQuota(document []byte) (metav1.Object, *model.ElasticQuota) {
	object, faults := decodeParts[sigsv1alpha1.ElasticQuota](document)
	q := model.ParseElasticQuota(object)
	q.Faults = append(faults, q.Faults...)
	return object, q
}

func parseReport(document []byte) (metav1.Object, *model.NodeMetric) {
	object, faults := decodeParts[slov1alpha1.NodeMetric](document)
	report := model.ParseNodeMetric(object)
	report.Faults = append(faults, report.Faults...)
	return object, report
}

// MissingQuotas returns the built-in quotas that have no object yet, if there
// could be one. It is for use after [Cluster.Watch].
func (c *Cluster) MissingQuotas(ctx context.Context) []*sigsv1alpha1.ElasticQuota {
	if served, _ := c.catalog.serves(ctx, sigsv1alpha1.ElasticQuotaResource); !served || !c.features.Quotas {
		return nil
	}
	missing := quota.BuiltIn(c.settings.Quotas)
	for _, key := range c.quotas.ListKeys() {
		existing, _ := cache.ParseObjectName(key)
		missing = slices.DeleteFunc(missing, func(q *sigsv1alpha1.ElasticQuota) bool { return q.Name == existing.Name })
	}
	return missing
}
