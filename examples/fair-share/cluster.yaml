# One node of 8 GPUs. For a week vision has had 6 of them, and speech none.
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
status:
  capacity: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "8"}
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: vision
  annotations:
    # The scheduler writes this.
    berth.dev/usage: |
      {"quota": "vision", "since": "2030-01-01T00:00:00Z", "at": "2030-01-08T00:00:00Z",
       "resources": {"gpu": {"using": 0, "hours": 1008, "buckets": [
         [0,0.5,0.5,0.5,0.5,0.5,0.5,0.5,0.5,0.5,0.5,0.5,0.5],
         [0,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6,6],
         [0,36,36,36,36,36,36,36,36,36,36,36,36,36,36,36,36,36,36,36,36,36,36,36,36,36,36,36,36],
         [0,144,144,144,144,144,144,144]]}}}
spec:
  max: {nvidia.com/gpu: "8"}
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: speech
spec:
  max: {nvidia.com/gpu: "8"}
---
# Now vision asks for half of the node, and speech for more.
apiVersion: v1
kind: Pod
metadata:
  name: train
  labels:
    quota.scheduling.koordinator.sh/name: vision
spec:
  schedulerName: berth
  containers:
    - name: main
      image: app
      resources:
        limits: {nvidia.com/gpu: "4"}
---
apiVersion: v1
kind: Pod
metadata:
  name: decode-1
  labels:
    quota.scheduling.koordinator.sh/name: speech
spec:
  schedulerName: berth
  containers:
    - name: main
      image: app
      resources:
        limits: {nvidia.com/gpu: "3"}
---
apiVersion: v1
kind: Pod
metadata:
  name: decode-2
  labels:
    quota.scheduling.koordinator.sh/name: speech
spec:
  schedulerName: berth
  containers:
    - name: main
      image: app
      resources:
        limits: {nvidia.com/gpu: "3"}
