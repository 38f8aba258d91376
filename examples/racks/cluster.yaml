apiVersion: v1
kind: Node
metadata:
  name: a-1
  labels: {rack: a}
status:
  capacity: {cpu: "32", memory: 256Gi, nvidia.com/gpu: "4"}
---
apiVersion: v1
kind: Node
metadata:
  name: a-2
  labels: {rack: a}
status:
  capacity: {cpu: "32", memory: 256Gi, nvidia.com/gpu: "4"}
---
apiVersion: v1
kind: Node
metadata:
  name: b-1
  labels: {rack: b}
status:
  capacity: {cpu: "32", memory: 256Gi, nvidia.com/gpu: "4"}
---
apiVersion: v1
kind: Node
metadata:
  name: b-2
  labels: {rack: b}
status:
  capacity: {cpu: "32", memory: 256Gi, nvidia.com/gpu: "4"}
---
apiVersion: v1
kind: Node
metadata:
  name: c-1
  labels: {rack: c}
status:
  capacity: {cpu: "32", memory: 256Gi, nvidia.com/gpu: "4"}
---
apiVersion: v1
kind: Node
metadata:
  name: c-2
  labels: {rack: c}
status:
  capacity: {cpu: "32", memory: 256Gi, nvidia.com/gpu: "4"}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: urgent
value: 1000
