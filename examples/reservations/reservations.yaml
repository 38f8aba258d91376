# Six of cpu-1's ten CPUs are kept for the web pods, which must fit inside.
apiVersion: scheduling.koordinator.sh/v1alpha1
kind: Reservation
metadata:
  name: web
spec:
  ttl: 0s
  allocateOnce: false
  allocatePolicy: Restricted
  owners:
    - labelSelector:
        matchLabels: {app: web}
  template:
    spec:
      schedulerName: berth
      nodeSelector: {pool: cpu}
      containers:
        - name: web
          resources:
            requests: {cpu: "6"}
---
# A gang of two books both GPU nodes, or neither, for a job that comes later.
apiVersion: scheduling.koordinator.sh/v1alpha1
kind: Reservation
metadata:
  name: train-0
  annotations:
    gang.scheduling.koordinator.sh/name: train-room
    gang.scheduling.koordinator.sh/min-available: "2"
spec:
  ttl: 2h
  owners:
    - labelSelector:
        matchLabels: {app: train}
  template:
    spec:
      schedulerName: berth
      containers:
        - name: train
          resources:
            limits: {nvidia.com/gpu: "4"}
---
apiVersion: scheduling.koordinator.sh/v1alpha1
kind: Reservation
metadata:
  name: train-1
  annotations:
    gang.scheduling.koordinator.sh/name: train-room
    gang.scheduling.koordinator.sh/min-available: "2"
spec:
  ttl: 2h
  owners:
    - labelSelector:
        matchLabels: {app: train}
  template:
    spec:
      schedulerName: berth
      containers:
        - name: train
          resources:
            limits: {nvidia.com/gpu: "4"}
