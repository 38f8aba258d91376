apiVersion: v1
kind: Node
metadata:
  name: gpu-1
status:
  capacity: {cpu: "32", memory: 256Gi, nvidia.com/gpu: "4"}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-2
status:
  capacity: {cpu: "32", memory: 256Gi, nvidia.com/gpu: "4"}
