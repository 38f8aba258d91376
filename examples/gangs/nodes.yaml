# Ten GPUs in all.
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
status:
  capacity: {cpu: "16", memory: 64Gi, nvidia.com/gpu: "2"}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-2
status:
  capacity: {cpu: "16", memory: 64Gi, nvidia.com/gpu: "2"}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-3
status:
  capacity: {cpu: "16", memory: 64Gi, nvidia.com/gpu: "2"}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-4
status:
  capacity: {cpu: "16", memory: 64Gi, nvidia.com/gpu: "2"}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-5
status:
  capacity: {cpu: "16", memory: 64Gi, nvidia.com/gpu: "2"}
