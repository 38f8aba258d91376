# Room for a job that does not exist yet. Both Reservations become Available
# together, or neither does.
apiVersion: scheduling.koordinator.sh/v1alpha1
kind: Reservation
metadata:
  name: nightly-1
  annotations:
    gang.scheduling.koordinator.sh/name: nightly-room
    gang.scheduling.koordinator.sh/min-available: "2"
spec:
  ttl: 12h
  owners:
    - labelSelector:
        matchLabels: {job: nightly}
  template:
    spec:
      schedulerName: berth
      containers:
        - name: worker
          image: train
          resources:
            requests: {nvidia.com/gpu: "2"}
            limits: {nvidia.com/gpu: "2"}
---
apiVersion: scheduling.koordinator.sh/v1alpha1
kind: Reservation
metadata:
  name: nightly-2
  annotations:
    gang.scheduling.koordinator.sh/name: nightly-room
    gang.scheduling.koordinator.sh/min-available: "2"
spec:
  ttl: 12h
  owners:
    - labelSelector:
        matchLabels: {job: nightly}
  template:
    spec:
      schedulerName: berth
      containers:
        - name: worker
          image: train
          resources:
            requests: {nvidia.com/gpu: "2"}
            limits: {nvidia.com/gpu: "2"}
