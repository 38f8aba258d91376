# Each of these takes half of a node. Only the second may be moved.
apiVersion: v1
kind: Pod
metadata:
  name: notebook
spec:
  nodeName: gpu-1
  schedulerName: berth
  containers:
    - name: notebook
      image: notebook
      resources:
        limits: {nvidia.com/gpu: "2"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: embeddings
spec:
  selector:
    matchLabels: {app: embeddings}
  template:
    metadata:
      labels: {app: embeddings, berth.dev/interruptible: "true"}
    spec:
      schedulerName: berth
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference:
                matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [gpu-2]}]
      containers:
        - name: embeddings
          image: embeddings
          resources:
            limits: {nvidia.com/gpu: "2"}
---
# Four GPUs are free, but not on one node until the embeddings have moved.
apiVersion: v1
kind: Pod
metadata:
  name: train
  annotations:
    sandbox.berth.dev/stage: "2"
spec:
  schedulerName: berth
  containers:
    - name: train
      image: train
      resources:
        limits: {nvidia.com/gpu: "4"}
