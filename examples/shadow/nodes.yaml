# Sixteen GPUs in all.
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
status:
  capacity: {cpu: "32", memory: 128Gi, nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-2
status:
  capacity: {cpu: "32", memory: 128Gi, nvidia.com/gpu: "8"}
