# Each member gets an NVLink pair, and a virtual function of the RDMA card beside it.
apiVersion: v1
kind: Pod
metadata:
  name: train-0
  annotations:
    gang.scheduling.koordinator.sh/name: train
    gang.scheduling.koordinator.sh/min-available: "2"
    scheduling.koordinator.sh/gpu-partition-spec: '{"ringBusBandwidth": "200Gi"}'
    scheduling.koordinator.sh/device-joint-allocate: '{"deviceTypes": ["gpu", "rdma"], "requiredScope": "SamePCIe"}'
    scheduling.koordinator.sh/device-allocate-hint: '{"rdma": {"vfSelector": {}}}'
spec:
  schedulerName: berth
  containers:
    - name: main
      image: train
      resources:
        limits: {nvidia.com/gpu: "2", koordinator.sh/rdma: "1"}
---
apiVersion: v1
kind: Pod
metadata:
  name: train-1
  annotations:
    gang.scheduling.koordinator.sh/name: train
    gang.scheduling.koordinator.sh/min-available: "2"
    scheduling.koordinator.sh/gpu-partition-spec: '{"ringBusBandwidth": "200Gi"}'
    scheduling.koordinator.sh/device-joint-allocate: '{"deviceTypes": ["gpu", "rdma"], "requiredScope": "SamePCIe"}'
    scheduling.koordinator.sh/device-allocate-hint: '{"rdma": {"vfSelector": {}}}'
spec:
  schedulerName: berth
  containers:
    - name: main
      image: train
      resources:
        limits: {nvidia.com/gpu: "2", koordinator.sh/rdma: "1"}
---
# Half of the spare GPU, on a node that keeps it within that half.
apiVersion: v1
kind: Pod
metadata:
  name: notebook
  labels: {koordinator.sh/gpu-isolation-provider: HAMi-core}
  annotations:
    scheduling.koordinator.sh/device-allocate-hint: '{"gpu": {"selector": {"matchLabels": {"use": "notebooks"}}}}'
spec:
  schedulerName: berth
  containers:
    - name: main
      image: notebook
      resources:
        limits: {koordinator.sh/gpu: "50"}
---
# A little of every RDMA card.
apiVersion: v1
kind: Pod
metadata:
  name: monitor
  annotations:
    scheduling.koordinator.sh/device-allocate-hint: '{"rdma": {"allocateStrategy": "ApplyForAll"}}'
spec:
  schedulerName: berth
  containers:
    - name: main
      image: monitor
      resources:
        limits: {koordinator.sh/rdma: "1"}
---
# Part of an NPU, in the size vir01.
apiVersion: v1
kind: Pod
metadata:
  name: transcode
spec:
  schedulerName: berth
  containers:
    - name: main
      image: transcode
      resources:
        limits: {huawei.com/npu-core: "1", huawei.com/npu-cpu: "1", koordinator.sh/gpu-memory: 3Gi}
