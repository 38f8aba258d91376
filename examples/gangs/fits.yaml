# Two workers of two GPUs each, defined by a PodGroup. They start together.
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: PodGroup
metadata:
  name: train
spec:
  minMember: 2
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  parallelism: 2
  completions: 2
  podFailurePolicy:
    rules:
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
  template:
    metadata:
      labels:
        pod-group.scheduling.sigs.k8s.io: train
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: worker
          image: train
          resources:
            limits: {nvidia.com/gpu: "2"}
