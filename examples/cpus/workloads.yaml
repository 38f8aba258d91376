# Each gets three CPUs of its own, in one zone.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: matcher
spec:
  replicas: 2
  selector:
    matchLabels: {app: matcher}
  template:
    metadata:
      labels: {app: matcher, koordinator.sh/qosClass: LSR}
    spec:
      schedulerName: berth
      containers:
        - name: matcher
          image: matcher
          resources:
            limits: {cpu: "3", memory: 1Gi}
---
# Two CPUs are left, but in different zones.
apiVersion: v1
kind: Pod
metadata:
  name: late
  labels: {koordinator.sh/qosClass: LSR}
  annotations: {sandbox.berth.dev/stage: "2"}
spec:
  schedulerName: berth
  containers:
    - name: late
      image: matcher
      resources:
        limits: {cpu: "2", memory: 1Gi}
