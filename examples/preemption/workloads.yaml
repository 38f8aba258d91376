# Six GPUs go to pods that may be evicted.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: batch
spec:
  replicas: 6
  selector:
    matchLabels: {app: batch}
  template:
    metadata:
      labels:
        app: batch
    spec:
      schedulerName: berth
      containers:
        - name: batch
          image: batch
          resources:
            limits: {nvidia.com/gpu: "1"}
---
# The other two go to pods that may not.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: notebook
spec:
  replicas: 2
  selector:
    matchLabels: {app: notebook}
  template:
    metadata:
      labels:
        app: notebook
        scheduling.koordinator.sh/disable-preemptible: "true"
    spec:
      schedulerName: berth
      containers:
        - name: notebook
          image: notebook
          resources:
            limits: {nvidia.com/gpu: "1"}
---
# This gang needs all eight GPUs. It cannot have them, so it evicts nobody.
apiVersion: batch/v1
kind: Job
metadata:
  name: too-big
  annotations:
    sandbox.berth.dev/stage: "2"
spec:
  parallelism: 2
  completions: 2
  podFailurePolicy:
    rules:
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
  template:
    metadata:
      labels:
        app: too-big
      annotations:
        gang.scheduling.koordinator.sh/name: too-big
        gang.scheduling.koordinator.sh/min-available: "2"
    spec:
      schedulerName: berth
      restartPolicy: Never
      priorityClassName: urgent
      containers:
        - name: too-big
          image: too-big
          resources:
            limits: {nvidia.com/gpu: "4"}
---
# This one needs four. Four batch pods go, and their replacements wait.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  annotations:
    sandbox.berth.dev/stage: "3"
spec:
  parallelism: 2
  completions: 2
  podFailurePolicy:
    rules:
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
  template:
    metadata:
      labels:
        app: train
      annotations:
        gang.scheduling.koordinator.sh/name: train
        gang.scheduling.koordinator.sh/min-available: "2"
    spec:
      schedulerName: berth
      restartPolicy: Never
      priorityClassName: urgent
      containers:
        - name: train
          image: train
          resources:
            limits: {nvidia.com/gpu: "2"}
