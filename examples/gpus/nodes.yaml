# One node with two cards. On a real cluster koordlet writes the Device.
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
status:
  capacity: {cpu: "16", memory: 64Gi, nvidia.com/gpu: "2", koordinator.sh/gpu: "200"}
---
apiVersion: scheduling.koordinator.sh/v1alpha1
kind: Device
metadata:
  name: gpu-1
spec:
  devices:
    - type: gpu
      id: GPU-a
      minor: 0
      health: true
      resources: {koordinator.sh/gpu-core: "100", koordinator.sh/gpu-memory-ratio: "100", koordinator.sh/gpu-memory: 16Gi}
    - type: gpu
      id: GPU-b
      minor: 1
      health: true
      resources: {koordinator.sh/gpu-core: "100", koordinator.sh/gpu-memory-ratio: "100", koordinator.sh/gpu-memory: 16Gi}
