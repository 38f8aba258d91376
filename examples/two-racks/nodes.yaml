# The cluster of the tasks in the manual: four nodes of eight GPUs, in two racks.
apiVersion: v1
kind: Node
metadata:
  name: a-1
  labels: {example.com/rack: a}
status:
  capacity: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Node
metadata:
  name: a-2
  labels: {example.com/rack: a}
status:
  capacity: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Node
metadata:
  name: b-1
  labels: {example.com/rack: b}
status:
  capacity: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Node
metadata:
  name: b-2
  labels: {example.com/rack: b}
status:
  capacity: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "8"}
