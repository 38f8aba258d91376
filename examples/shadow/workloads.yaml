# Run this with --kube-scheduler. It starts four of these five workers, which then wait for the fifth.
apiVersion: batch/v1
kind: Job
metadata:
  name: pretrain
spec:
  parallelism: 5
  completions: 5
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
  template:
    metadata:
      annotations:
        berth.dev/gang: "true"
    spec:
      restartPolicy: Never
      containers:
        - name: worker
          image: train
          resources:
            limits: {nvidia.com/gpu: "4"}
---
# This gang would fit, but the first has taken every GPU.
apiVersion: batch/v1
kind: Job
metadata:
  name: finetune
  annotations:
    sandbox.berth.dev/stage: "2"
spec:
  parallelism: 2
  completions: 2
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
  template:
    metadata:
      annotations:
        berth.dev/gang: "true"
    spec:
      restartPolicy: Never
      containers:
        - name: worker
          image: train
          resources:
            limits: {nvidia.com/gpu: "4"}
