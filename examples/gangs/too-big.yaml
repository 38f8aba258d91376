# Six workers of two GPUs each, defined by annotations. The cluster has only
# ten GPUs, so none starts, none holds room, and each says how many would fit.
apiVersion: batch/v1
kind: Job
metadata:
  name: too-big
spec:
  parallelism: 6
  completions: 6
  podFailurePolicy:
    rules:
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
  template:
    metadata:
      annotations:
        gang.scheduling.koordinator.sh/name: too-big
        gang.scheduling.koordinator.sh/min-available: "6"
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: worker
          image: train
          resources:
            limits: {nvidia.com/gpu: "2"}
