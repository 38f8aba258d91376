image:
  # Where Berth's image was pushed. docs/getting-started/cluster.md says how to build it.
  repository: berth
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One replica schedules, and the others stand by.
replicas: 2

# The values of spec.schedulerName to answer to, all with the same settings. Not with config.
# Add volcano or scheduler-plugins-scheduler to take over from those schedulers.
schedulerNames: [berth]

# Keeps a namespace from taking what is another's by editing its own pods.
# Null means true. Not with config.
isolateTenants: null
# The namespaces that may use the system quota and ignore Reservations.
# Null means [kube-system, koordinator-system]. Not with config.
systemNamespaces: null
# Lets the quotas that have used less borrow first and more. Past use counts half
# after this time, such as 168h. Null means off. Not with config.
fairShareHalfLife: null

# A KubeSchedulerConfiguration, as text (--set-file config=berth.yaml) or as a map.
# It changes only what it says, unless it enables one of Koordinator's plugins:
# then only the features that it lists are on.
config: null

# The Lease that the replicas compete for. It overrides the one in config.
lease:
  namespace: kube-system
  name: berth

ports:
  # HTTPS, for authorised callers.
  secure: 10259
  # Plain HTTP, with health and metrics for anyone who can reach the pod. 0 closes it.
  open: 10251

# These three are installed where the cluster serves their API.
# Only schedulers and administrators may write the annotations that record a placement,
# and quotas are checked as koord-manager would, as far as one object shows a mistake.
admissionPolicy:
  enabled: true
# The API server never queues the Lease's renewals behind Berth's other requests.
flowSchema:
  enabled: true
# Only these peers reach the open port. Anyone reaches the secure port.
networkPolicy:
  enabled: true
  openPortFrom:
  - podSelector: {}
  - namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: monitoring}

# Write what the device plugins of Huawei, Cambricon, MetaX and HAMi need. It lets Berth patch Nodes.
devicePluginAdaption: false

# For example [--feature-gates=MultiQuotaTree=true, -v=2].
extraArgs: []

# A ServiceMonitor for the Prometheus Operator. It needs ports.open.
serviceMonitor:
  enabled: false
  labels: {}

# Installs berth shadow in place of the scheduler, with no right to write and no admission policy.
# It reports where Berth, with the settings above, would have done otherwise than the cluster's scheduler.
shadow:
  enabled: false
  # The schedulers whose pods are judged. Empty means all that Berth can replace.
  schedulerNames: []
  # How long a difference about a pod must last to count.
  minDuration: 30s

# The dashboard, for a whole team. Readers sign in with a bearer token, and see what their rights allow.
dashboard:
  enabled: false
  # A Secret of type kubernetes.io/tls. Without one, it signs its own certificate.
  tlsSecret: ""
  resources:
    requests:
      cpu: 100m
      memory: 512Mi

# Memory grows with the number of pods and nodes, so there is no limit by default.
resources:
  requests:
    cpu: 500m
    memory: 512Mi

priorityClassName: system-cluster-critical
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
# Empty prefers a different node for each replica.
affinity: {}
podAnnotations: {}
