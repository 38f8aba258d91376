# What an operator creates for scheduler-plugins, and a quota of the namespace.
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: quota
spec:
  min: {nvidia.com/gpu: "8"}
---
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata:
  name: mpi
spec:
  minMember: 2
---
apiVersion: batch/v1
kind: Job
metadata:
  name: mpi
spec:
  parallelism: 2
  completions: 2
  podFailurePolicy:
    rules:
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
  template:
    metadata:
      labels:
        scheduling.x-k8s.io/pod-group: mpi
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: worker
          image: train
          resources:
            limits: {nvidia.com/gpu: "2"}
