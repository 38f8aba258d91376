apiVersion: v1
kind: Node
metadata:
  name: gpu-1
status:
  capacity: {cpu: "32", memory: 256Gi, nvidia.com/gpu: "8"}
---
# Of the eight GPUs, vision is guaranteed two and speech six.
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: vision
spec:
  min: {nvidia.com/gpu: "2"}
  max: {nvidia.com/gpu: "8"}
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: speech
spec:
  min: {nvidia.com/gpu: "6"}
  max: {nvidia.com/gpu: "8"}
