# Two Jobs of two pods each, which all start together.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: pretrain
spec:
  failurePolicy:
    maxRestarts: 3
  replicatedJobs:
    - name: slice
      replicas: 2
      template:
        spec:
          parallelism: 2
          completions: 2
          podFailurePolicy:
            rules:
              - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
          template:
            metadata:
              annotations:
                berth.dev/gang: "true"
            spec:
              schedulerName: berth
              restartPolicy: Never
              containers:
                - name: worker
                  image: train
                  resources:
                    limits: {nvidia.com/gpu: "4"}
