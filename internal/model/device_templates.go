package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/api/keys"
)

// KindConfigMap is read only for the one that has the [ShareTemplates].
const KindConfigMap Kind = "ConfigMap"

// TemplatesKey is the key of the [ShareTemplates] in their ConfigMap.
const TemplatesKey = "data.yaml"

// TemplateSettings says which parts of cards must be of a listed size. Empty fields have their defaults.
type TemplateSettings struct {
	ConfigMap types.NamespacedName
	Resources []corev1.ResourceName
}

// Binds reports whether a pod's part of a card must equal a template.
func (s *TemplateSettings) Binds(pod *Pod) bool {
	if len(s.Resources) == 0 {
		return pod.Requests[keys.ResourceNPUCore] > 0
	}
	return slices.ContainsFunc(s.Resources, func(name corev1.ResourceName) bool { return pod.Requests[name] > 0 })
}

// TemplatesConfigMap names the ConfigMap that serves all profiles. Of those that name
// one, the first in order of name decides.
func (s *Settings) TemplatesConfigMap() types.NamespacedName {
	var given types.NamespacedName
	for _, name := range slices.Sorted(maps.Keys(s.Profiles)) {
		given = cmp.Or(given, s.Profiles[name].Devices.Templates.ConfigMap)
	}
	return types.NamespacedName{Namespace: cmp.Or(given.Namespace, "koordinator-system"), Name: cmp.Or(given.Name, "gpu-shared-resource-templates")}
}

// ShareTemplates lists the sizes into which each model of card can be cut.
type ShareTemplates struct {
	Ref
	// ByModel is keyed by <vendor>-<model>, and sorted by name. It is nil if the ConfigMap cannot be read.
	ByModel map[string][]ShareTemplate
	Faults  Faults
}

// ShareTemplate is one size.
type ShareTemplate struct {
	Name    string
	Amounts CardAmounts
}

// ParseShareTemplates reads their ConfigMap.
func ParseShareTemplates(object *corev1.ConfigMap) *ShareTemplates {
	const field = "data[" + TemplatesKey + "]"
	templates := &ShareTemplates{Ref: refOf(KindConfigMap, &object.ObjectMeta)}
	var given map[string]map[string]corev1.ResourceList
	document, err := yaml.YAMLToJSON([]byte(object.Data[TemplatesKey]))
	if err == nil {
		err = decodeAnnotation(string(document), &given)
	}
	if err != nil {
		templates.Faults = Faults{{Field: field, Problem: err.Error() + "; the templates are left as they were"}}
		return templates
	}

	templates.ByModel = map[string][]ShareTemplate{}
	for _, model := range slices.Sorted(maps.Keys(given)) {
		for _, name := range slices.Sorted(maps.Keys(given[model])) {
			if amounts, valid := templateAmountsOf(given[model][name]); valid {
				templates.ByModel[model] = append(templates.ByModel[model], ShareTemplate{Name: name, Amounts: amounts})
			} else if len(templates.Faults) < maxDeviceFaults {
				templates.Faults = append(templates.Faults, Fault{Field: field, Problem: fmt.Sprintf("template %q of %q is no part of a card; it is not used", name, model)})
			}
		}
	}
	return templates
}

func templateAmountsOf(list corev1.ResourceList) (CardAmounts, bool) {
	amounts, sane := cardAmountsOf(GPU, list)
	read := amounts.List(GPU)
	for name, amount := range list {
		if _, known := read[name]; !known && !amount.IsZero() {
			return amounts, false
		}
	}
	// Every request has memory in one form or the other.
	return amounts, sane && (amounts.Share > 0 || amounts.Memory > 0)
}
