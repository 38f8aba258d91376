package snapshot

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// addTemplates adds the ConfigMap that has the sizes of parts of cards, under its default
// name and those that the schedulers use. Only a cluster with NPUs is told if there is none.
func (s *Snapshot) addTemplates(get configMapGetter) {
	names := []types.NamespacedName{new(model.Settings).TemplatesConfigMap()}
	for _, scheduler := range []*Scheduler{s.Berth, s.Koordinator} {
		if scheduler == nil || scheduler.File == "" {
			continue
		}
		if cfg, err := config.Parse([]byte(scheduler.File)); err == nil && !slices.Contains(names, cfg.Settings.TemplatesConfigMap()) {
			names = append(names, cfg.Settings.TemplatesConfigMap())
		}
	}
	for i, name := range names {
		if configMap, err := get(name.Namespace, name.Name); err == nil {
			s.Objects = append(s.Objects, configMap)
		} else if i == len(names)-1 && slices.ContainsFunc(s.Objects, offersNPUs) {
			s.warnf("found no templates for parts of NPUs: ConfigMap %s: %v", name, err)
		}
	}
}

func offersNPUs(object replica.Object) bool {
	node, isNode := object.(*corev1.Node)
	return isNode && !node.Status.Allocatable.Name(keys.ResourceNPUCPU, "").IsZero()
}

func keptTemplates(o *corev1.ConfigMap) corev1.ConfigMap {
	kept := corev1.ConfigMap{ObjectMeta: keptMeta(o.ObjectMeta)}
	if templates, found := o.Data[model.TemplatesKey]; found {
		kept.Data = map[string]string{model.TemplatesKey: templates}
	}
	return kept
}
