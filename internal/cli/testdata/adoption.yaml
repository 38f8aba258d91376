{apiVersion: v1, kind: Node, metadata: {name: cache-node}, status: {allocatable: {cpu: 4, pods: 110}}}
---
{apiVersion: v1, kind: Node, metadata: {name: db-node}, status: {allocatable: {cpu: 8, pods: 110}}}
---
{apiVersion: v1, kind: Node, metadata: {name: web-node}, status: {allocatable: {cpu: 8, pods: 110}}}
---
apiVersion: v1
kind: Pod
metadata: {name: cache-0, namespace: default, uid: cache-0, labels: {app: cache}}
spec: {schedulerName: berth, nodeName: cache-node, containers: [{name: main, resources: {requests: {cpu: 3}}}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: db-0
  namespace: default
  uid: db-0
  labels: {app: db}
  annotations: {scheduling.koordinator.sh/reservation-allocated: '{"name": "db", "uid": "db"}'}
spec: {schedulerName: berth, nodeName: db-node, containers: [{name: main, resources: {requests: {cpu: 6}}}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: placeholder
  namespace: default
  uid: placeholder
  labels: {scheduling.koordinator.sh/operating-mode: Reservation}
  annotations: {scheduling.koordinator.sh/reservation-owners: '[{"labelSelector": {"matchLabels": {"app": "web"}}}]'}
spec: {schedulerName: berth, nodeName: web-node, containers: [{name: main, resources: {requests: {cpu: 8}}}]}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: scheduling.koordinator.sh/v1alpha1
kind: Reservation
metadata: {name: db, uid: db}
spec:
  {ttl: 0s, preAllocation: true, allocatePolicy: Restricted, allocateOnce: false, owners: [{labelSelector: {matchLabels: {app: db}}}],
   template: {spec: {schedulerName: berth, containers: [{name: main, resources: {requests: {cpu: 8}}}]}}}
status: {phase: Available, nodeName: db-node, allocatable: {cpu: 8}, currentOwners: [{namespace: default, name: db-0, uid: db-0}]}
---
apiVersion: scheduling.koordinator.sh/v1alpha1
kind: Reservation
metadata: {name: hopeful, uid: hopeful, labels: {scheduling.koordinator.sh/pre-allocation-required: "true"}}
spec:
  {ttl: 0s, preAllocation: true, allocatePolicy: Restricted, allocateOnce: false, owners: [{labelSelector: {matchLabels: {app: none}}}],
   template: {spec: {schedulerName: berth, containers: [{name: main, resources: {requests: {cpu: 1}}}]}}}
