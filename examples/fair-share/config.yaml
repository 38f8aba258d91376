# Berth's defaults, with fair share: use of a day ago counts half.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: berth
    pluginConfig:
      - name: Berth
        args:
          fairShareHalfLife: 24h
