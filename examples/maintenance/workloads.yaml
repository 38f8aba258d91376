# This pod ends before the window of gpu-2.
apiVersion: v1
kind: Pod
metadata:
  name: short
  annotations:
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
# An interruptible pod may run during a window.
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
# This one waits.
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
