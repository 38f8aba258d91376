# The Job controller makes the PodGroup.
apiVersion: batch/v1
kind: Job
metadata:
  name: native
spec:
  parallelism: 2
  completions: 2
  scheduling:
    schedulingPolicy:
      gang: {}
  podFailurePolicy:
    rules:
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
  template:
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: worker
          image: train
          resources:
            limits: {nvidia.com/gpu: "2"}
