# This pod ends within an hour.
apiVersion: v1
kind: Pod
metadata:
  name: running
spec:
  schedulerName: berth
  activeDeadlineSeconds: 3600
  containers:
    - name: running
      image: running
      resources:
        limits: {nvidia.com/gpu: "2"}
---
# The gang needs both nodes. As it is NonStrict, the six free GPUs are held for it
# at once. Any other job would get a hold after five minutes.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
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
        app: train
      annotations:
        gang.scheduling.koordinator.sh/name: train
        gang.scheduling.koordinator.sh/min-available: "2"
        gang.scheduling.koordinator.sh/mode: NonStrict
        gang.scheduling.koordinator.sh/waiting-time: 2h
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: train
          image: train
          resources:
            limits: {nvidia.com/gpu: "4"}
---
# This pod will be over before the gang can start, so it may use a held GPU.
apiVersion: v1
kind: Pod
metadata:
  name: quick
  annotations:
    sandbox.berth.dev/stage: "3"
spec:
  schedulerName: berth
  activeDeadlineSeconds: 600
  containers:
    - name: quick
      image: quick
      resources:
        limits: {nvidia.com/gpu: "1"}
---
# This one does not say how long it runs, so it waits.
apiVersion: v1
kind: Pod
metadata:
  name: open-ended
  annotations:
    sandbox.berth.dev/stage: "3"
spec:
  schedulerName: berth
  containers:
    - name: open-ended
      image: open-ended
      resources:
        limits: {nvidia.com/gpu: "1"}
