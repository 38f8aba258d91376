# This pod ends long before the bookings.
apiVersion: v1
kind: Pod
metadata:
  name: short
  annotations:
    sandbox.berth.dev/stage: "2"
    berth.dev/run-time: 4h
spec:
  schedulerName: berth
  restartPolicy: Never
  containers:
    - name: short
      image: short
      resources:
        limits: {nvidia.com/gpu: "8"}
---
# This one is evicted just before them.
apiVersion: v1
kind: Pod
metadata:
  name: filler
  labels:
    berth.dev/interruptible: "true"
  annotations:
    sandbox.berth.dev/stage: "2"
spec:
  schedulerName: berth
  restartPolicy: Never
  containers:
    - name: filler
      image: filler
      resources:
        limits: {nvidia.com/gpu: "4"}
---
# This one says nothing of its end, and so waits.
apiVersion: v1
kind: Pod
metadata:
  name: open-ended
  annotations:
    sandbox.berth.dev/stage: "2"
spec:
  schedulerName: berth
  restartPolicy: Never
  containers:
    - name: open-ended
      image: open-ended
      resources:
        limits: {nvidia.com/gpu: "4"}
