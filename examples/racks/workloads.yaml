# Racks a and b each have a pod that may be evicted. Rack c is empty.
apiVersion: v1
kind: Pod
metadata:
  name: large
spec:
  schedulerName: berth
  nodeSelector: {rack: a}
  containers:
    - name: large
      image: batch
      resources:
        limits: {nvidia.com/gpu: "3"}
---
apiVersion: v1
kind: Pod
metadata:
  name: small
spec:
  schedulerName: berth
  nodeSelector: {rack: b}
  containers:
    - name: small
      image: batch
      resources:
        limits: {nvidia.com/gpu: "1"}
---
# This gang needs a whole rack. It takes c, and evicts nobody.
apiVersion: batch/v1
kind: Job
metadata:
  name: first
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
        app: first
      annotations:
        gang.scheduling.koordinator.sh/name: first
        gang.scheduling.koordinator.sh/min-available: "2"
    spec:
      schedulerName: berth
      restartPolicy: Never
      priorityClassName: urgent
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: rack
              labelSelector:
                matchLabels: {app: first}
      containers:
        - name: first
          image: train
          resources:
            limits: {nvidia.com/gpu: "4"}
---
# No rack is free now, so this one takes the rack with the cheaper victim.
apiVersion: batch/v1
kind: Job
metadata:
  name: second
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
        app: second
      annotations:
        gang.scheduling.koordinator.sh/name: second
        gang.scheduling.koordinator.sh/min-available: "2"
    spec:
      schedulerName: berth
      restartPolicy: Never
      priorityClassName: urgent
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: rack
              labelSelector:
                matchLabels: {app: second}
      containers:
        - name: second
          image: train
          resources:
            limits: {nvidia.com/gpu: "4"}
