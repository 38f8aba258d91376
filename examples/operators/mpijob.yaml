# The launcher is created after the workers, so minAvailable leaves it out.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: solve
spec:
  slotsPerWorker: 8
  launcherCreationPolicy: WaitForWorkersReady
  runPolicy:
    backoffLimit: 20 # Each eviction costs the launcher a try.
    schedulingPolicy:
      minAvailable: 2
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec:
          containers:
            - name: launcher
              image: solve
              command: [mpirun, -n, "16", /solve]
              resources:
                requests: {cpu: "1"}
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: worker
              image: solve
              resources:
                limits: {nvidia.com/gpu: "8"}
