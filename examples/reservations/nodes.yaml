apiVersion: v1
kind: Node
metadata:
  name: cpu-1
  labels: {pool: cpu}
status:
  capacity: {cpu: "10", memory: 32Gi}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels: {pool: gpu}
status:
  capacity: {cpu: "32", memory: 256Gi, nvidia.com/gpu: "4"}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-2
  labels: {pool: gpu}
status:
  capacity: {cpu: "32", memory: 256Gi, nvidia.com/gpu: "4"}
