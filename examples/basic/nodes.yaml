# Two zones. The sandbox fills in readiness, allocatable and hostname labels.
apiVersion: v1
kind: Node
metadata:
  name: cpu-a-1
  labels:
    topology.kubernetes.io/zone: zone-a
status:
  capacity: {cpu: "8", memory: 32Gi}
---
apiVersion: v1
kind: Node
metadata:
  name: cpu-a-2
  labels:
    topology.kubernetes.io/zone: zone-a
status:
  capacity: {cpu: "8", memory: 32Gi}
---
apiVersion: v1
kind: Node
metadata:
  name: cpu-b-1
  labels:
    topology.kubernetes.io/zone: zone-b
status:
  capacity: {cpu: "8", memory: 32Gi}
---
# The taint keeps this node for pods that ask for it.
apiVersion: v1
kind: Node
metadata:
  name: gpu-b-1
  labels:
    topology.kubernetes.io/zone: zone-b
spec:
  taints:
    - {key: nvidia.com/gpu, effect: NoSchedule}
status:
  capacity: {cpu: "32", memory: 256Gi, nvidia.com/gpu: "4"}
