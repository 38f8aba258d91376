# Both nodes are nearly full. The pod large and the gang train wait.
apiVersion: v1
kind: Node
metadata: {name: a, creationTimestamp: "2030-01-01T12:00:00Z"}
status: {capacity: {cpu: "4", memory: 8Gi}}
---
apiVersion: v1
kind: Node
metadata: {name: b}
status: {capacity: {cpu: "4", memory: 8Gi}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: urgent}
value: 100
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata: {name: team, namespace: ml}
spec: {min: {cpu: "0"}, max: {cpu: "1"}}
---
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  nodeName: a
  containers: [{name: main, image: app, resources: {requests: {cpu: "3"}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: batch}
spec:
  nodeName: b
  activeDeadlineSeconds: 3600
  containers: [{name: main, image: app, resources: {requests: {cpu: "3"}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: large, creationTimestamp: "2030-01-01T11:58:00Z"}
spec:
  containers: [{name: main, image: app, resources: {requests: {cpu: "2"}}}]
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: PodGroup
metadata: {name: train, namespace: ml}
spec: {minMember: 2}
---
apiVersion: v1
kind: Pod
metadata:
  name: train-0
  namespace: ml
  labels: {pod-group.scheduling.sigs.k8s.io: train, quota.scheduling.koordinator.sh/name: team}
  ownerReferences: [{apiVersion: batch/v1, kind: Job, name: train, uid: "1", controller: true}]
spec:
  containers: [{name: main, image: app, resources: {requests: {cpu: "1"}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: train-1
  namespace: ml
  labels: {pod-group.scheduling.sigs.k8s.io: train, quota.scheduling.koordinator.sh/name: team}
spec:
  containers: [{name: main, image: app, resources: {requests: {cpu: "1"}}}]
