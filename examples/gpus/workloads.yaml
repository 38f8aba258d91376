# Three notebooks share one card, which leaves the other whole.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: notebook
spec:
  replicas: 3
  selector:
    matchLabels: {app: notebook}
  template:
    metadata:
      labels: {app: notebook}
    spec:
      schedulerName: berth
      containers:
        - name: notebook
          image: notebook
          resources:
            limits: {koordinator.sh/gpu: "30"}
---
apiVersion: v1
kind: Pod
metadata:
  name: train
  annotations: {sandbox.berth.dev/stage: "2"}
spec:
  schedulerName: berth
  containers:
    - name: train
      image: train
      resources:
        limits: {nvidia.com/gpu: "1"}
---
# The node's total of koordinator.sh/gpu has room for it, but no card has.
apiVersion: v1
kind: Pod
metadata:
  name: late
  annotations: {sandbox.berth.dev/stage: "2"}
spec:
  schedulerName: berth
  containers:
    - name: late
      image: notebook
      resources:
        limits: {koordinator.sh/gpu: "50"}
