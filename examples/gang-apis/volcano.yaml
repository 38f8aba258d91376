# What an operator in Volcano mode creates.
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata:
  name: torch
spec:
  minMember: 2
---
apiVersion: batch/v1
kind: Job
metadata:
  name: torch
spec:
  parallelism: 2
  completions: 2
  podFailurePolicy:
    rules:
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
  template:
    metadata:
      annotations:
        scheduling.k8s.io/group-name: torch
    spec:
      schedulerName: volcano
      restartPolicy: Never
      containers:
        - name: worker
          image: train
          resources:
            limits: {nvidia.com/gpu: "2"}
