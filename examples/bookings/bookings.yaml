# A gang of two books both nodes of a rack for a week.
apiVersion: scheduling.koordinator.sh/v1alpha1
kind: Reservation
metadata:
  name: train-0
  annotations:
    berth.dev/start-time: "2040-01-02T08:00:00Z"
    gang.scheduling.koordinator.sh/name: train
    gang.scheduling.koordinator.sh/min-available: "2"
    berth.dev/required-domain: rack
spec:
  ttl: 168h
  allocateOnce: false
  owners:
    - labelSelector:
        matchLabels: {app: train}
  template:
    spec:
      schedulerName: berth
      containers:
        - name: train
          resources:
            limits: {nvidia.com/gpu: "8"}
---
apiVersion: scheduling.koordinator.sh/v1alpha1
kind: Reservation
metadata:
  name: train-1
  annotations:
    berth.dev/start-time: "2040-01-02T08:00:00Z"
    gang.scheduling.koordinator.sh/name: train
    gang.scheduling.koordinator.sh/min-available: "2"
    berth.dev/required-domain: rack
spec:
  ttl: 168h
  allocateOnce: false
  owners:
    - labelSelector:
        matchLabels: {app: train}
  template:
    spec:
      schedulerName: berth
      containers:
        - name: train
          resources:
            limits: {nvidia.com/gpu: "8"}
---
# A class has one of those nodes the week after.
apiVersion: scheduling.koordinator.sh/v1alpha1
kind: Reservation
metadata:
  name: class
  annotations:
    berth.dev/start-time: "2040-01-10T08:00:00Z"
spec:
  ttl: 8h
  allocateOnce: false
  owners:
    - labelSelector:
        matchLabels: {app: class}
  template:
    spec:
      schedulerName: berth
      containers:
        - name: class
          resources:
            limits: {nvidia.com/gpu: "8"}
