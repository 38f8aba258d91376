package model

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
)

// QuotaMembership is what a pod says about its quota.
type QuotaMembership struct {
	// Name is the quota that the pod's label names, if any.
	Name string
	// NonPreemptible pods must fit their quota's min.
	NonPreemptible bool
	// AnyNamespace is set for a Reservation whose template names no namespace. It
	// is then no tenant's, and may name any quota.
	AnyNamespace bool
}

// HasPools reports whether ElasticQuotaProfiles are in force.
func (s *QuotaSettings) HasPools() bool { return s.Pools || s.MultiTree }

// IsSystem reports whether a pod is system-critical, or in a system namespace.
func (s *QuotaSettings) IsSystem(pod *Pod) bool {
	return pod.Critical() || slices.Contains(s.SystemNamespaces, pod.Object.Namespace)
}

func (p *Pod) parseQuota() {
	labels := p.Object.Labels
	p.Quota = QuotaMembership{
		Name:           strings.TrimSpace(labels[keys.LabelQuotaName]),
		NonPreemptible: !quotaSwitch(labels, keys.LabelQuotaPreemptible, true, &p.Faults),
	}
}

// ElasticQuota is one quota, as far as it can be read without its tree.
type ElasticQuota struct {
	Ref
	// Name identifies it across the cluster. For one of scheduler-plugins' it is namespace/name.
	Name string
	// Object is in Koordinator's form, whatever the API. It is shared: never modify it.
	Object  *sigsv1alpha1.ElasticQuota
	Created time.Time

	// Parent is empty at the top of a tree.
	Parent   string
	IsParent bool
	// Lends lets others use the part of Min that the quota does not ask for.
	Lends bool
	// ForceMins allows the mins of siblings to exceed their parent's.
	ForceMins bool
	// Namespaces send their unlabelled pods to this quota.
	Namespaces []string

	// Max lists the resources that the quota counts. Weight has the same keys.
	// Min has some of them, and never exceeds Max. No amount is negative.
	Min, Max, Weight Resources
	// StrictMax lists the resources whose max is meant to stay above their use.
	StrictMax []corev1.ResourceName

	TreeID     string
	IsTreeRoot bool
	// TreeTotal is what a tree root shares out. It is nil if none can be read.
	TreeTotal Resources
	// OverlapsMainTree leaves TreeTotal to the main tree as well.
	OverlapsMainTree bool

	// PublishedUsed and Published are what a scheduler last wrote, without zero
	// amounts. Published has an entry for each of the scheduler's annotations,
	// absent ones included, unless its value cannot be read.
	PublishedUsed Resources
	Published     map[string]Resources
	// Usage is the stored record of its use, or nil.
	Usage *UsageRecord

	Faults Faults
}

// ParseElasticQuota reads a quota.
func ParseElasticQuota(object *sigsv1alpha1.ElasticQuota) *ElasticQuota {
	q := &ElasticQuota{
		Ref:     refOf(KindElasticQuota, &object.ObjectMeta),
		Name:    object.Name,
		Object:  object,
		Created: object.CreationTimestamp.Time,
	}
	q.parseLabels()
	q.parseBounds()
	q.parseWeight()
	q.parseTreeTotal()
	q.Namespaces = quotaNames[string](object.Annotations, keys.AnnotationQuotaNamespaces, &q.Faults)
	q.StrictMax = quotaNames[corev1.ResourceName](object.Annotations, keys.AnnotationQuotaMaxStrictCheckResourceKeys, &q.Faults)
	q.parsePublished()
	q.parseUsage()
	return q
}

// HasBuiltInName reports whether it is named as the root, system or default quota,
// which it is only in the namespace that the settings give.
func (q *ElasticQuota) HasBuiltInName() bool {
	return q.Name == keys.RootQuota || q.Name == keys.SystemQuota || q.Name == keys.DefaultQuota
}

// SameRules reports whether two versions of a quota ask the same of the
// scheduler, whatever has been written back to them.
func (q *ElasticQuota) SameRules(other *ElasticQuota) bool {
	return q.Ref == other.Ref && q.Created.Equal(other.Created) &&
		q.Parent == other.Parent && q.IsParent == other.IsParent &&
		q.Lends == other.Lends && q.ForceMins == other.ForceMins &&
		slices.Equal(q.Namespaces, other.Namespaces) && slices.Equal(q.StrictMax, other.StrictMax) &&
		maps.Equal(q.Min, other.Min) && maps.Equal(q.Max, other.Max) && maps.Equal(q.Weight, other.Weight) &&
		q.TreeID == other.TreeID && q.IsTreeRoot == other.IsTreeRoot && q.OverlapsMainTree == other.OverlapsMainTree &&
		maps.Equal(q.TreeTotal, other.TreeTotal) && (q.TreeTotal == nil) == (other.TreeTotal == nil) &&
		slices.Equal(q.Faults, other.Faults)
}

func (q *ElasticQuota) parseLabels() {
	labels := q.Object.Labels
	if parent := strings.TrimSpace(labels[keys.LabelQuotaParent]); parent != keys.RootQuota {
		q.Parent = parent
	}
	q.TreeID = strings.TrimSpace(labels[keys.LabelQuotaTreeID])
	q.IsParent = quotaSwitch(labels, keys.LabelQuotaIsParent, false, &q.Faults)
	q.Lends = quotaSwitch(labels, keys.LabelQuotaAllowLentResource, true, &q.Faults)
	q.ForceMins = quotaSwitch(labels, keys.LabelQuotaAllowForceUpdate, false, &q.Faults)
	q.IsTreeRoot = quotaSwitch(labels, keys.LabelQuotaIsRoot, false, &q.Faults)
	q.OverlapsMainTree = quotaSwitch(labels, keys.LabelQuotaIgnoreDefaultTree, false, &q.Faults)
}

func (q *ElasticQuota) warn(field, problem string) {
	q.Faults = append(q.Faults, Fault{Field: field, Problem: problem})
}

// quotaSwitch reads a label that is true or false.
func quotaSwitch(labels map[string]string, key string, fallback bool, faults *Faults) bool {
	switch value := strings.TrimSpace(labels[key]); {
	case strings.EqualFold(value, "true"):
		return true
	case strings.EqualFold(value, "false"):
		return false
	case value != "":
		*faults = append(*faults, Fault{
			Field:   LabelField(key),
			Problem: fmt.Sprintf("%.63q is neither true nor false; %t is used", value, fallback),
		})
	}
	return fallback
}

// quotaNames reads an annotation that lists names, into a sorted set.
func quotaNames[Name ~string](annotations map[string]string, key string, faults *Faults) []Name {
	value := strings.TrimSpace(annotations[key])
	if value == "" {
		return nil
	}
	var names []Name
	if err := json.Unmarshal([]byte(value), &names); err != nil {
		*faults = append(*faults, Fault{Field: AnnotationField(key), Problem: fmt.Sprintf("must be a JSON list of names, and is ignored: %v", err)})
		return nil
	}
	for i, name := range names {
		names[i] = Name(strings.TrimSpace(string(name)))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
