apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels: {rack: a}
status:
  capacity: {cpu: "32", memory: 256Gi, nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-2
  labels: {rack: a}
status:
  capacity: {cpu: "32", memory: 256Gi, nvidia.com/gpu: "8"}
