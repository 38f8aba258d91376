# Once the rest has settled, busy calms down, and the pod that waits for it binds.
apiVersion: v1
kind: Node
metadata:
  name: busy
  annotations:
    sandbox.berth.dev/stage: "2"
    sandbox.berth.dev/system-usage: '{"cpu":"1","memory":"8Gi"}'
