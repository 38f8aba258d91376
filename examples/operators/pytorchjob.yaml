# Three pods of a whole node each: one more than nodes.yaml holds.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: train
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: OnFailure
      template:
        spec:
          containers:
            - name: pytorch
              image: train
              resources:
                limits: {nvidia.com/gpu: "8"}
    Worker:
      replicas: 2
      restartPolicy: OnFailure
      template:
        spec:
          containers:
            - name: pytorch
              image: train
              resources:
                limits: {nvidia.com/gpu: "8"}
