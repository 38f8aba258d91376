# Sixteen cores in all.
apiVersion: v1
kind: Node
metadata:
  name: node-1
status:
  capacity: {cpu: "8", memory: 32Gi}
---
apiVersion: v1
kind: Node
metadata:
  name: node-2
status:
  capacity: {cpu: "8", memory: 32Gi}
