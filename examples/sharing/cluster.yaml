apiVersion: v1
kind: Node
metadata:
  name: gpu-1
status:
  capacity: {cpu: "32", memory: 256Gi, nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Namespace
metadata:
  name: vision
---
apiVersion: v1
kind: Namespace
metadata:
  name: speech
---
# A quota that is named after its namespace is tied to it.
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: vision
  namespace: vision
spec:
  min: {nvidia.com/gpu: "2"}
  max: {nvidia.com/gpu: "8", pods: "20"}
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: speech
  namespace: speech
spec:
  min: {nvidia.com/gpu: "6"}
  max: {nvidia.com/gpu: "8", pods: "20"}
