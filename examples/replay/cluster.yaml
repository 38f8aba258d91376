# Four nodes of 8 GPUs, and two teams that are each guaranteed one.
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
status:
  capacity: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-2
status:
  capacity: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-3
status:
  capacity: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-4
status:
  capacity: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "8"}
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: vision
spec:
  min: {nvidia.com/gpu: "8"}
  max: {nvidia.com/gpu: "32"}
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: speech
spec:
  min: {nvidia.com/gpu: "8"}
  max: {nvidia.com/gpu: "32"}
