# Two replicas use four of the six reserved CPUs.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
      annotations:
        scheduling.koordinator.sh/reservation-affinity: '{"name": "web"}'
    spec:
      schedulerName: berth
      containers:
        - name: web
          image: web
          resources:
            requests: {cpu: "2"}
---
# An owner that must use the Reservation and is too large for it. It waits.
apiVersion: v1
kind: Pod
metadata:
  name: web-large
  labels: {app: web}
  annotations:
    scheduling.koordinator.sh/reservation-affinity: '{"name": "web"}'
spec:
  schedulerName: berth
  containers:
    - name: web
      image: web
      resources:
        requests: {cpu: "7"}
---
# The GPUs are idle, but they are not this pod's. It waits.
apiVersion: v1
kind: Pod
metadata:
  name: outsider
spec:
  schedulerName: berth
  containers:
    - name: notebook
      image: notebook
      resources:
        limits: {nvidia.com/gpu: "1"}
