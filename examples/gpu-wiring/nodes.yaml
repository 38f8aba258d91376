# Two NVLink pairs of GPUs and a spare one. Each pair shares a PCIe switch with an RDMA card.
# On a real cluster koordlet writes the Device.
apiVersion: v1
kind: Node
metadata:
  name: h800-1
  labels: {koordinator.sh/gpu-isolation-provider: HAMi-core}
status:
  capacity: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "5", koordinator.sh/gpu: "500", koordinator.sh/rdma: "200"}
---
apiVersion: scheduling.koordinator.sh/v1alpha1
kind: Device
metadata:
  name: h800-1
  labels: {node.koordinator.sh/gpu-partition-policy: Honor}
  annotations:
    scheduling.koordinator.sh/gpu-partitions: >-
      {"2": [{"minors": [0, 1], "gpuLinkType": "NVLink", "ringBusBandwidth": "200Gi", "allocationScore": 1},
             {"minors": [2, 3], "gpuLinkType": "NVLink", "ringBusBandwidth": "200Gi", "allocationScore": 1}]}
spec:
  devices:
    - type: gpu
      id: GPU-a
      minor: 0
      health: true
      resources: &gpu {koordinator.sh/gpu-core: "100", koordinator.sh/gpu-memory-ratio: "100", koordinator.sh/gpu-memory: 80Gi}
      topology: &left {socketID: 0, nodeID: 0, pcieID: left}
    - {type: gpu, id: GPU-b, minor: 1, health: true, resources: *gpu, topology: *left}
    - {type: gpu, id: GPU-c, minor: 2, health: true, resources: *gpu, topology: &right {socketID: 1, nodeID: 1, pcieID: right}}
    - {type: gpu, id: GPU-d, minor: 3, health: true, resources: *gpu, topology: *right}
    - {type: gpu, id: GPU-e, minor: 4, health: true, resources: *gpu, topology: *right, labels: {use: notebooks}}
    - type: rdma
      id: "0000:1f:00.0"
      minor: 1
      health: true
      resources: {koordinator.sh/rdma: "100"}
      topology: *left
      vfGroups: [{vfs: [{minor: -1, busID: "0000:1f:00.2"}, {minor: -1, busID: "0000:1f:00.3"}]}]
    - type: rdma
      id: "0000:90:00.0"
      minor: 2
      health: true
      resources: {koordinator.sh/rdma: "100"}
      topology: *right
      vfGroups: [{vfs: [{minor: -1, busID: "0000:90:00.2"}, {minor: -1, busID: "0000:90:00.3"}]}]
---
# One NPU, and the size into which it can be cut.
apiVersion: v1
kind: Node
metadata:
  name: ascend-1
  labels: {node.koordinator.sh/gpu-vendor: huawei, node.koordinator.sh/gpu-model: Ascend-310P}
status:
  capacity: {cpu: "16", memory: 64Gi, huawei.com/npu-core: "8", huawei.com/npu-cpu: "7", koordinator.sh/gpu-memory: 24Gi}
---
apiVersion: scheduling.koordinator.sh/v1alpha1
kind: Device
metadata:
  name: ascend-1
spec:
  devices:
    - type: gpu
      id: NPU-a
      minor: 0
      health: true
      resources: {huawei.com/npu-core: "8", huawei.com/npu-cpu: "7", koordinator.sh/gpu-memory-ratio: "100", koordinator.sh/gpu-memory: 24Gi}
---
apiVersion: v1
kind: Namespace
metadata:
  name: koordinator-system
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: gpu-shared-resource-templates
  namespace: koordinator-system
data:
  data.yaml: |
    huawei-Ascend-310P:
      vir01: {huawei.com/npu-core: "1", huawei.com/npu-cpu: "1", koordinator.sh/gpu-memory: 3Gi}
