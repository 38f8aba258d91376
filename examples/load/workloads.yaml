# Both replicas go to quiet. Each is estimated at 1700m, which would take the
# other nodes to 96% cpu.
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
    spec:
      schedulerName: berth
      containers:
        - name: web
          image: web
          resources:
            requests: {cpu: "2", memory: 4Gi}
---
# An estimate of 425m takes tolerant to 80%, so this pod binds.
apiVersion: v1
kind: Pod
metadata:
  name: wants-tolerant
spec:
  schedulerName: berth
  nodeSelector: {kubernetes.io/hostname: tolerant}
  containers:
    - name: tool
      image: tool
      resources:
        requests: {cpu: 500m, memory: 1Gi}
---
# The same pod waits for busy, although nothing there is requested. It binds
# once that node has calmed down: see later.yaml.
apiVersion: v1
kind: Pod
metadata:
  name: wants-busy
spec:
  schedulerName: berth
  nodeSelector: {kubernetes.io/hostname: busy}
  containers:
    - name: tool
      image: tool
      resources:
        requests: {cpu: 500m, memory: 1Gi}
