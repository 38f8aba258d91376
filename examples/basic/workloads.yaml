# Six replicas, three in each zone.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 6
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      schedulerName: berth
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: {app: web}
      containers:
        - name: web
          image: web
          resources:
            requests: {cpu: "1", memory: 1Gi}
---
# Two workers that fill the GPU node between them.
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
    spec:
      schedulerName: berth
      restartPolicy: Never
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists}
      containers:
        - name: train
          image: train
          resources:
            requests: {cpu: "8", memory: 64Gi}
            limits: {nvidia.com/gpu: "2"}
---
# No node has eight GPUs, so this pod waits and says why.
apiVersion: v1
kind: Pod
metadata:
  name: too-big
spec:
  schedulerName: berth
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists}
  containers:
    - name: train
      image: train
      resources:
        limits: {nvidia.com/gpu: "8"}
