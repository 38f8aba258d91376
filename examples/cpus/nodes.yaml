# Two NUMA zones of four CPUs. On a real cluster koordlet writes the topology.
apiVersion: v1
kind: Node
metadata:
  name: node-1
  labels: {node.koordinator.sh/numa-topology-policy: SingleNUMANode}
status:
  capacity: {cpu: "8", memory: 32Gi}
---
apiVersion: topology.node.k8s.io/v1alpha1
kind: NodeResourceTopology
metadata:
  name: node-1
  annotations:
    node.koordinator.sh/cpu-topology: |
      {"detail": [
        {"id": 0, "core": 0, "socket": 0, "node": 0}, {"id": 1, "core": 0, "socket": 0, "node": 0},
        {"id": 2, "core": 1, "socket": 0, "node": 0}, {"id": 3, "core": 1, "socket": 0, "node": 0},
        {"id": 4, "core": 0, "socket": 1, "node": 1}, {"id": 5, "core": 0, "socket": 1, "node": 1},
        {"id": 6, "core": 1, "socket": 1, "node": 1}, {"id": 7, "core": 1, "socket": 1, "node": 1}]}
topologyPolicies: [None]
zones:
  - name: node-0
    type: Node
    resources: [{name: cpu, capacity: "4", allocatable: "4", available: "4"}]
  - name: node-1
    type: Node
    resources: [{name: cpu, capacity: "4", allocatable: "4", available: "4"}]
