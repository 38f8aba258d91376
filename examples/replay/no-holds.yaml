# Berth's defaults, but no room is held for a job that has waited long.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: berth
    pluginConfig:
      - name: Berth
        args:
          holdRoomAfter: 0s
