# Racks b and c would both hold it. It takes c, which leaves b for a larger job.
apiVersion: batch/v1
kind: Job
metadata:
  name: tight
spec:
  parallelism: 3
  completions: 3
  completionMode: Indexed
  podFailurePolicy:
    rules:
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
  template:
    metadata:
      annotations:
        gang.scheduling.koordinator.sh/name: tight
        gang.scheduling.koordinator.sh/min-available: "3"
        berth.dev/required-domain: example.com/rack
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: worker
          image: train
          resources:
            limits: {nvidia.com/gpu: "8"}
---
# Six nodes are free, but no rack has five, so this one waits.
apiVersion: batch/v1
kind: Job
metadata:
  name: strict
  annotations:
    sandbox.berth.dev/stage: "2"
spec:
  parallelism: 5
  completions: 5
  completionMode: Indexed
  podFailurePolicy:
    rules:
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
  template:
    metadata:
      annotations:
        gang.scheduling.koordinator.sh/name: strict
        gang.scheduling.koordinator.sh/min-available: "5"
        berth.dev/required-domain: example.com/rack
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: worker
          image: train
          resources:
            limits: {nvidia.com/gpu: "8"}
---
# This one only prefers a rack. Ranks 0 to 3 take b, and the last goes next door.
apiVersion: batch/v1
kind: Job
metadata:
  name: loose
  annotations:
    sandbox.berth.dev/stage: "3"
spec:
  parallelism: 5
  completions: 5
  completionMode: Indexed
  podFailurePolicy:
    rules:
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
  template:
    metadata:
      annotations:
        gang.scheduling.koordinator.sh/name: loose
        gang.scheduling.koordinator.sh/min-available: "5"
        berth.dev/preferred-domain: example.com/rack
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: worker
          image: train
          resources:
            limits: {nvidia.com/gpu: "8"}
