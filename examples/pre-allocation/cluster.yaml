apiVersion: v1
kind: Node
metadata:
  name: db-node
  labels: {role: db}
status:
  capacity: {cpu: "8", memory: 32Gi}
---
apiVersion: v1
kind: Node
metadata:
  name: web-node
  labels: {role: web}
status:
  capacity: {cpu: "10", memory: 32Gi}
---
# It runs before anything is reserved for it.
apiVersion: v1
kind: Pod
metadata:
  name: db-0
  labels: {app: db}
spec:
  schedulerName: berth
  nodeSelector: {role: db}
  containers:
    - name: db
      image: db
      resources:
        requests: {cpu: "6"}
---
# It keeps a place for one web pod.
apiVersion: v1
kind: Pod
metadata:
  name: placeholder
  labels:
    scheduling.koordinator.sh/operating-mode: Reservation
  annotations:
    scheduling.koordinator.sh/reservation-owners: '[{"labelSelector": {"matchLabels": {"app": "web"}}}]'
spec:
  schedulerName: berth
  nodeSelector: {role: web}
  containers:
    - name: pause
      image: pause
      resources:
        requests: {cpu: "8"}
