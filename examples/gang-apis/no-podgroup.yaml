# A gang with no PodGroup. Its eight workers do not fit, so none is bound.
apiVersion: batch/v1
kind: Job
metadata:
  name: too-big
spec:
  parallelism: 8
  completions: 8
  podFailurePolicy:
    rules:
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
  template:
    metadata:
      annotations:
        berth.dev/gang: "true"
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: worker
          image: train
          resources:
            limits: {nvidia.com/gpu: "2"}
