package enginetest

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/model"
)

// NPUs returns the Device of a node with so many of Huawei's Ascend-310P.
func NPUs(node string, count int) DeviceBuilder {
	const capacity = "huawei.com/npu-core=20,huawei.com/npu-cpu=7,huawei.com/npu-dvpp=100,koordinator.sh/gpu-memory-ratio=100,koordinator.sh/gpu-memory=24Gi"
	return DeviceBuilder{&schedulingv1alpha1.Device{ObjectMeta: clusterWide(node)}}.add(schedulingv1alpha1.GPU, count, capacity).
		Label(keys.LabelGPUVendor, "huawei").Label(keys.LabelGPUModel, "Ascend-310P")
}

// ShareTemplates returns the ConfigMap of the sizes into which cards can be cut, under its default name.
func ShareTemplates(text string) *corev1.ConfigMap {
	name := new(model.Settings).TemplatesConfigMap()
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name, UID: "templates"},
		Data:       map[string]string{model.TemplatesKey: text},
	}
}
