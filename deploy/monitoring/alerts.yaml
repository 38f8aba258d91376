# Prometheus alert rules for Berth, scraped as job="berth". Each has a section of
# the same name in the runbook, in docs/reference/operations.md.
groups:
- name: berth
  rules:
  - alert: BerthNoLeader
    expr: absent(scheduler_engine_up{job="berth"})
    for: 3m
    labels: {severity: critical}
    annotations:
      summary: No replica of Berth is known to be scheduling.
  - alert: BerthStuck
    expr: scheduler_engine_up{job="berth"} == 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: The scheduling loop of {{ $labels.instance }} does not answer.
  - alert: BerthNoStandby
    expr: sum(up{job="berth"}) == 1
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: Only one replica of Berth is up.
  - alert: BerthBacklog
    expr: scheduler_pending_pods{job="berth",queue="active"} > 100
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value }} pods have yet to be tried."
  - alert: BerthBindsFailing
    expr: rate(scheduler_bind_failures_total{job="berth"}[5m]) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Pods are placed, but cannot be bound.
  - alert: BerthSchedulingErrors
    expr: scheduler_waiting_pods{job="berth",reason="SchedulerError"} > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value }} pods wait after an error."
  - alert: BerthPanics
    expr: increase(scheduler_decision_panics_total{job="berth"}[15m]) > 0
    labels: {severity: warning}
    annotations:
      summary: A bug keeps a job from being decided.
  - alert: BerthBrokenGangs
    expr: scheduler_broken_gang_group_number{job="berth"} > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value }} gang groups take up room while below their minimum."
  - alert: BerthGuaranteeUnmet
    expr: >-
      scheduler_elastic_quota_status{job="berth",field="child-request",is_parent="false"}
      > ignoring (field) scheduler_elastic_quota_status{job="berth",field="used"}
      <= ignoring (field) scheduler_elastic_quota_spec{job="berth",field="min"}
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: Quota {{ $labels.name }} asks for no more {{ $labels.resource }} than its min, yet its pods wait.
  - alert: BerthManyEvictions
    expr: sum by (cause) (increase(scheduler_evictions_total{job="berth"}[15m])) > 100
    labels: {severity: warning}
    annotations:
      summary: Over 100 pods were evicted in 15 minutes, by {{ $labels.cause }}.
  - alert: BerthLoadReportsExpired
    expr: sum(scheduler_node_load_reports{job="berth",state="expired"}) / sum(scheduler_node_load_reports{job="berth"}) > 0.1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value | humanizePercentage }} of the nodes have an expired load report."
  - alert: BerthInvalidPods
    expr: scheduler_waiting_pods{job="berth",reason="Invalid"} > 0
    for: 30m
    labels: {severity: info}
    annotations:
      summary: "{{ $value }} pods or Reservations wait for someone to correct them."
  - alert: BerthLongWait
    expr: scheduler_oldest_waiting_pod_age_seconds{job="berth",reason="Unschedulable"} > 3600
    for: 5m
    labels: {severity: info}
    annotations:
      summary: A pod that is {{ $value | humanizeDuration }} old fits nowhere.
