# While speech is idle, vision takes all eight GPUs: four for batch work...
apiVersion: apps/v1
kind: Deployment
metadata:
  name: batch
spec:
  replicas: 4
  selector:
    matchLabels: {app: batch}
  template:
    metadata:
      labels:
        app: batch
        quota.scheduling.koordinator.sh/name: vision
    spec:
      schedulerName: berth
      containers:
        - name: batch
          image: batch
          resources:
            limits: {nvidia.com/gpu: "1"}
---
# ...and four for a service that must keep three replicas.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: serve
spec:
  replicas: 4
  selector:
    matchLabels: {app: serve}
  template:
    metadata:
      labels:
        app: serve
        quota.scheduling.koordinator.sh/name: vision
    spec:
      schedulerName: berth
      containers:
        - name: serve
          image: serve
          resources:
            limits: {nvidia.com/gpu: "1"}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: serve
spec:
  minAvailable: 3
  selector:
    matchLabels: {app: serve}
---
# Speech asks for its six. After 10 seconds it gets five, and the last pod names the budget.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: speech
  annotations:
    sandbox.berth.dev/stage: "2"
spec:
  replicas: 6
  selector:
    matchLabels: {app: speech}
  template:
    metadata:
      labels:
        app: speech
        quota.scheduling.koordinator.sh/name: speech
    spec:
      schedulerName: berth
      containers:
        - name: speech
          image: speech
          resources:
            limits: {nvidia.com/gpu: "1"}
