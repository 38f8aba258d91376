# Vision protects two pods. This one is within its min, so the label holds.
apiVersion: v1
kind: Pod
metadata:
  name: small
  namespace: vision
  labels:
    scheduling.koordinator.sh/disable-preemptible: "true"
spec:
  schedulerName: berth
  containers:
    - name: main
      image: train
      resources:
        limits: {nvidia.com/gpu: "2"}
---
# This one borrows, so it does not.
apiVersion: v1
kind: Pod
metadata:
  name: large
  namespace: vision
  labels:
    scheduling.koordinator.sh/disable-preemptible: "true"
spec:
  schedulerName: berth
  containers:
    - name: main
      image: train
      resources:
        limits: {nvidia.com/gpu: "6"}
---
# Vision cannot spend what is guaranteed to speech...
apiVersion: v1
kind: Pod
metadata:
  name: guest
  namespace: vision
  labels:
    quota.scheduling.koordinator.sh/name: speech
spec:
  schedulerName: berth
  containers:
    - name: main
      image: train
      resources:
        limits: {nvidia.com/gpu: "1"}
---
# ...or slip out of its quota by a name that does not exist.
apiVersion: v1
kind: Pod
metadata:
  name: typo
  namespace: vision
  labels:
    quota.scheduling.koordinator.sh/name: vison
spec:
  schedulerName: berth
  containers:
    - name: main
      image: train
      resources:
        limits: {nvidia.com/gpu: "1"}
---
# Speech asks for its six GPUs, and has them after 10 seconds.
apiVersion: v1
kind: Pod
metadata:
  name: train
  namespace: speech
  annotations:
    sandbox.berth.dev/stage: "2"
spec:
  schedulerName: berth
  containers:
    - name: main
      image: train
      resources:
        limits: {nvidia.com/gpu: "6"}
