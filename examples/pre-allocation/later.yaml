# Only 2 CPUs are free beside db-0. The Reservation adopts it, and keeps all 8 when it ends.
apiVersion: scheduling.koordinator.sh/v1alpha1
kind: Reservation
metadata:
  name: db
  annotations: {sandbox.berth.dev/stage: "2"}
spec:
  preAllocation: true
  allocatePolicy: Restricted
  allocateOnce: false
  owners:
    - labelSelector:
        matchLabels: {app: db}
  template:
    spec:
      schedulerName: berth
      containers:
        - name: db
          resources:
            requests: {cpu: "8"}
---
# It takes the placeholder's room.
apiVersion: v1
kind: Pod
metadata:
  name: web
  labels: {app: web}
  annotations: {sandbox.berth.dev/stage: "2"}
spec:
  schedulerName: berth
  containers:
    - name: web
      image: web
      resources:
        requests: {cpu: "6"}
---
# Nothing is left for it. It waits.
apiVersion: v1
kind: Pod
metadata:
  name: outsider
  annotations: {sandbox.berth.dev/stage: "3"}
spec:
  schedulerName: berth
  containers:
    - name: batch
      image: batch
      resources:
        requests: {cpu: "2"}
