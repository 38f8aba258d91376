# Three nodes of one size with no pods, so requests cannot tell them apart.
# The sandbox reports each node's system-usage annotation as its measured load.
apiVersion: v1
kind: Node
metadata:
  name: quiet
  annotations:
    sandbox.berth.dev/system-usage: '{"cpu":"500m","memory":"2Gi"}'
status:
  capacity: {cpu: "8", memory: 32Gi}
---
# At 75% cpu, this node is over the default threshold of 65%.
apiVersion: v1
kind: Node
metadata:
  name: busy
  annotations:
    sandbox.berth.dev/system-usage: '{"cpu":"6","memory":"8Gi"}'
status:
  capacity: {cpu: "8", memory: 32Gi}
---
# This one is just as busy, but has a threshold of its own.
apiVersion: v1
kind: Node
metadata:
  name: tolerant
  annotations:
    sandbox.berth.dev/system-usage: '{"cpu":"6","memory":"8Gi"}'
    scheduling.koordinator.sh/usage-thresholds: '{"usageThresholds":{"cpu":90,"memory":95}}'
status:
  capacity: {cpu: "8", memory: 32Gi}
