# The stages do what Kueue would. First it keeps the Job suspended.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  labels: {kueue.x-k8s.io/queue-name: research}
spec:
  suspend: true
  parallelism: 2
  completions: 2
  podFailurePolicy:
    rules:
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
  template:
    metadata:
      annotations:
        gang.scheduling.koordinator.sh/name: train
        gang.scheduling.koordinator.sh/min-available: "2"
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: worker
          image: train
          resources:
            limits: {nvidia.com/gpu: "4"}
---
# Then it admits the Job to a flavor. Its quota has room, but the nodes hold only one pod.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  labels: {kueue.x-k8s.io/queue-name: research}
  annotations: {sandbox.berth.dev/stage: "2"}
spec:
  suspend: false
  parallelism: 2
  completions: 2
  podFailurePolicy:
    rules:
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
  template:
    metadata:
      annotations:
        gang.scheduling.koordinator.sh/name: train
        gang.scheduling.koordinator.sh/min-available: "2"
    spec:
      schedulerName: berth
      nodeSelector: {capacity: spot}
      restartPolicy: Never
      containers:
        - name: worker
          image: train
          resources:
            limits: {nvidia.com/gpu: "4"}
---
# An autoscaler adds a node, and both pods start.
apiVersion: v1
kind: Node
metadata:
  name: spot-2
  labels: {capacity: spot}
  annotations: {sandbox.berth.dev/stage: "3"}
status:
  capacity: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "4"}
