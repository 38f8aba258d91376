package quota

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/model"
)

// BuiltIn returns the root, system and default quotas, as start-up creates
// them. The books behave as if they existed until objects of those names do.
func BuiltIn(settings model.QuotaSettings) []*sigsv1alpha1.ElasticQuota {
	object := func(name string, limit corev1.ResourceList, labels map[string]string) *sigsv1alpha1.ElasticQuota {
		return &sigsv1alpha1.ElasticQuota{
			TypeMeta:   metav1.TypeMeta{APIVersion: sigsv1alpha1.GroupVersion.String(), Kind: string(model.KindElasticQuota)},
			ObjectMeta: metav1.ObjectMeta{Namespace: settings.Namespace, Name: name, Labels: labels},
			Spec:       sigsv1alpha1.ElasticQuotaSpec{Max: limit.DeepCopy()},
		}
	}
	return []*sigsv1alpha1.ElasticQuota{
		object(keys.RootQuota, nil, map[string]string{
			keys.LabelQuotaIsParent:          "true",
			keys.LabelQuotaAllowLentResource: "false",
			keys.LabelQuotaParent:            "",
		}),
		object(keys.SystemQuota, settings.SystemMax, nil),
		object(keys.DefaultQuota, settings.DefaultMax, nil),
	}
}
