# A head and two workers, for an operator that runs with --batch-scheduler=volcano.
# The pod that submits the job is created when they are ready.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: score
  labels:
    ray.io/scheduler-name: volcano
spec:
  entrypoint: python score.py
  backoffLimit: 20 # Each eviction of the head costs a try.
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: head
              image: rayproject/ray
              resources:
                limits: {cpu: "2", memory: 8Gi}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: rayproject/ray
                resources:
                  limits: {nvidia.com/gpu: "8"}
