# This node is out of service until 2040.
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  annotations:
    berth.dev/maintenance: 2020-01-01T08:00:00Z/2040-01-01T08:00:00Z
status:
  capacity: {cpu: "32", memory: 256Gi, nvidia.com/gpu: "8"}
---
# This one has a morning of maintenance ahead.
apiVersion: v1
kind: Node
metadata:
  name: gpu-2
  annotations:
    berth.dev/maintenance: 2040-01-02T08:00:00Z/2040-01-02T12:00:00Z
status:
  capacity: {cpu: "32", memory: 256Gi, nvidia.com/gpu: "8"}
