# Speech uses half of its guarantee, and lends the rest.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: speech
spec:
  replicas: 1
  selector:
    matchLabels: {app: speech}
  template:
    metadata:
      labels:
        app: speech
        quota.scheduling.koordinator.sh/name: speech
    spec:
      schedulerName: berth
      containers:
        - name: speech
          image: speech
          resources:
            requests: {cpu: "2", memory: 1Gi}
---
# Vision borrows up to its max: five pods run, and the sixth waits.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: vision
spec:
  replicas: 6
  selector:
    matchLabels: {app: vision}
  template:
    metadata:
      labels:
        app: vision
        quota.scheduling.koordinator.sh/name: vision
    spec:
      schedulerName: berth
      containers:
        - name: vision
          image: vision
          resources:
            requests: {cpu: "2", memory: 1Gi}
---
# Pods that cannot be evicted must fit the min: two run, and the third waits.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 3
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels:
        app: shop
        quota.scheduling.koordinator.sh/name: shop
        quota.scheduling.koordinator.sh/preemptible: "false"
    spec:
      schedulerName: berth
      containers:
        - name: shop
          image: shop
          resources:
            requests: {cpu: "1", memory: 1Gi}
