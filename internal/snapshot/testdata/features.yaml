# Each group has nodes of its own, and its outcome turns on fields that a snapshot must keep.
# No SECRET may be kept.
---
# Taints, ports, images and affinity.
apiVersion: v1
kind: Node
metadata: {name: plain-1, labels: {group: plain}, creationTimestamp: "2030-01-01T12:00:00Z"}
spec: {providerID: SECRET, taints: [{key: t, effect: NoSchedule}]}
status: {capacity: {cpu: "8", memory: 32Gi}, addresses: [{type: Hostname, address: SECRET}]}
---
apiVersion: v1
kind: Node
metadata: {name: plain-2, labels: {group: plain}}
status: {capacity: {cpu: "8", memory: 32Gi}}
---
apiVersion: v1
kind: Node
metadata: {name: plain-3, labels: {group: plain}}
status: {capacity: {cpu: "8", memory: 32Gi}, images: [{names: ["app:latest"], sizeBytes: 9000000000}]}
---
apiVersion: v1
kind: Pod
metadata: {name: by-image, labels: {app: web}, annotations: {berth.dev/want: 'on plain-3', kubernetes.io/change-cause: SECRET}}
spec:
  nodeSelector: {group: plain}
  containers: [{name: main, image: app, resources: {limits: {cpu: 100m}}, ports: [{containerPort: 80, hostPort: 80}], env: [{name: A, value: SECRET}], args: [SECRET]}]
  priority: 9
  volumes: [{name: g, gitRepo: {repository: SECRET}}]
---
apiVersion: v1
kind: Pod
metadata: {name: by-port, labels: {app: web}, annotations: {berth.dev/want: 'on plain-2'}}
spec:
  nodeSelector: {group: plain}
  containers: [{name: main, image: app, resources: {limits: {cpu: 100m}}, ports: [{containerPort: 80, hostPort: 80}]}]
  priority: 8
---
apiVersion: v1
kind: Pod
metadata: {name: by-affinity, namespace: other, annotations: {berth.dev/want: 'on plain-1'}}
spec:
  nodeSelector: {group: plain}
  containers: [{name: main, image: app, resources: {limits: {cpu: "1"}}}]
  tolerations: [{key: t, operator: Exists}]
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}, namespaceSelector: {matchLabels: {tier: front}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {tier: front}, annotations: {owner: SECRET}}}
---
# Volumes.
apiVersion: v1
kind: Node
metadata: {name: disk-1, labels: {group: disk, topology.kubernetes.io/zone: a}}
status: {capacity: {cpu: "8", memory: 32Gi}}
---
apiVersion: v1
kind: Node
metadata: {name: disk-2, labels: {group: disk, topology.kubernetes.io/zone: b}}
status: {capacity: {cpu: "8", memory: 32Gi}}
---
{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: disk-2}, spec: {drivers: [{name: csi.example.com, nodeID: SECRET, allocatable: {count: 1}}]}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: late}
provisioner: other.example.com
parameters: {password: SECRET}
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [b]}]}]
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: one, labels: {topology.kubernetes.io/zone: b}}
spec:
  capacity: {storage: 1Gi}
  claimRef: {namespace: default, name: one}
  mountOptions: [SECRET]
  csi: {driver: csi.example.com, volumeHandle: one, volumeAttributes: {key: SECRET}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: one, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
spec: {volumeName: one}
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: two, labels: {topology.kubernetes.io/zone: b}}
spec:
  capacity: {storage: 1Gi}
  claimRef: {namespace: default, name: two}
  mountOptions: [SECRET]
  csi: {driver: csi.example.com, volumeHandle: two, volumeAttributes: {key: SECRET}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: two, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
spec: {volumeName: two}
status: {phase: Bound}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: new}, spec: {storageClassName: late, resources: {requests: {storage: 1Gi}}}}
---
apiVersion: v1
kind: Pod
metadata: {name: by-zone, annotations: {berth.dev/want: 'on disk-2'}}
spec:
  nodeSelector: {group: disk}
  containers: [{name: main, image: app, resources: {limits: {cpu: "1"}}}]
  priority: 9
  volumes: [{name: v, persistentVolumeClaim: {claimName: one}}]
---
apiVersion: v1
kind: Pod
metadata: {name: by-attach-limit, annotations: {berth.dev/want: 'max volume count'}}
spec:
  nodeSelector: {group: disk}
  containers: [{name: main, image: app, resources: {limits: {cpu: "1"}}}]
  volumes: [{name: v, persistentVolumeClaim: {claimName: two}}]
---
apiVersion: v1
kind: Pod
metadata: {name: by-class, annotations: {berth.dev/want: 'on disk-2'}}
spec:
  nodeSelector: {group: disk}
  containers: [{name: main, image: app, resources: {limits: {cpu: "1"}}}]
  volumes: [{name: v, persistentVolumeClaim: {claimName: new}}]
---
# Resource claims.
apiVersion: v1
kind: Node
metadata: {name: dra-1, labels: {group: dra}}
status: {capacity: {cpu: "8", memory: 32Gi}}
---
apiVersion: v1
kind: Node
metadata: {name: dra-2, labels: {group: dra}}
status: {capacity: {cpu: "8", memory: 32Gi}}
---
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: card}, spec: {config: [{opaque: {driver: example.com, parameters: {key: SECRET}}}]}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: dra-2}
spec: {driver: example.com, nodeName: dra-2, pool: {name: p, generation: 1, resourceSliceCount: 1}, devices: [{name: d, attributes: {fast: {bool: true}}}]}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: card}
spec: {devices: {requests: [{name: r, exactly: {deviceClassName: card, selectors: [{cel: {expression: 'device.attributes["example.com"].fast'}}]}}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: by-claim, annotations: {berth.dev/want: 'on dra-2'}}
spec:
  nodeSelector: {group: dra}
  containers: [{name: main, image: app, resources: {limits: {cpu: "1"}}}]
  resourceClaims: [{name: c, resourceClaimName: card}]
---
# Shared cards.
apiVersion: v1
kind: Node
metadata: {name: gpu, labels: {group: gpu}}
status: {capacity: {cpu: "8", memory: 32Gi, koordinator.sh/gpu: "200"}}
---
apiVersion: scheduling.koordinator.sh/v1alpha1
kind: Device
metadata: {name: gpu}
spec:
  devices:
  - {type: gpu, id: a, minor: 0, health: false, resources: {koordinator.sh/gpu-core: "100", koordinator.sh/gpu-memory-ratio: "100", koordinator.sh/gpu-memory: 16Gi}}
  - {type: gpu, id: b, minor: 1, health: true, resources: {koordinator.sh/gpu-core: "100", koordinator.sh/gpu-memory-ratio: "100", koordinator.sh/gpu-memory: 16Gi}}
---
apiVersion: v1
kind: Pod
metadata: {name: by-card, annotations: {berth.dev/want: '"minor":1'}}
spec:
  nodeSelector: {group: gpu}
  containers: [{name: main, image: app, resources: {limits: {koordinator.sh/gpu: "30"}}}]
---
# Cards by their labels, their virtual functions, and a partition table that the model selects.
apiVersion: v1
kind: Node
metadata: {name: wired, labels: {group: wired}}
status: {capacity: {cpu: "8", memory: 32Gi, nvidia.com/gpu: "1", koordinator.sh/rdma: "200"}}
---
apiVersion: scheduling.koordinator.sh/v1alpha1
kind: Device
metadata: {name: wired, labels: {node.koordinator.sh/gpu-model: H800}}
spec:
  devices:
  - {type: gpu, minor: 0, health: true, resources: {koordinator.sh/gpu-core: "100", koordinator.sh/gpu-memory-ratio: "100", koordinator.sh/gpu-memory: 16Gi}}
  - {type: rdma, minor: 0, health: true, resources: {koordinator.sh/rdma: "100"}, vfGroups: [{vfs: [{minor: 0, busID: slow}]}]}
  - {type: rdma, minor: 1, health: true, resources: {koordinator.sh/rdma: "100"}, vfGroups: [{vfs: [{minor: 0, busID: fast}]}], labels: {type: fast}}
---
apiVersion: v1
kind: Pod
metadata:
  name: by-function
  annotations:
    berth.dev/want: '"busID":"fast"'
    scheduling.koordinator.sh/gpu-partition-spec: '{}'
    scheduling.koordinator.sh/device-allocate-hint: '{"rdma":{"selector":{"matchLabels":{"type":"fast"}},"vfSelector":{}}}'
spec:
  nodeSelector: {group: wired}
  containers: [{name: main, image: app, resources: {limits: {nvidia.com/gpu: "1", koordinator.sh/rdma: "1"}}}]
---
# Pinned CPUs.
apiVersion: v1
kind: Node
metadata: {name: numa, labels: {group: numa, node.koordinator.sh/numa-topology-policy: SingleNUMANode}}
status: {capacity: {cpu: "8", memory: 32Gi}}
---
apiVersion: topology.node.k8s.io/v1alpha1
kind: NodeResourceTopology
metadata:
  name: numa
  annotations:
    node.koordinator.sh/cpu-topology: |
      {"detail": [{"id": 0, "core": 0, "socket": 0, "node": 0}, {"id": 1, "core": 0, "socket": 0, "node": 0}]}
topologyPolicies: [None]
zones: [{name: node-0, type: Node, resources: [{name: cpu, capacity: "2", allocatable: "2", available: "2"}]}]
---
apiVersion: v1
kind: Pod
metadata: {name: by-cpus, labels: {koordinator.sh/qosClass: LSR}, annotations: {berth.dev/want: '"cpuset":"0-1"'}}
spec:
  nodeSelector: {group: numa}
  containers: [{name: main, image: app, resources: {limits: {cpu: "2", memory: 1Gi}}}]
---
# Load.
apiVersion: v1
kind: Node
metadata: {name: load-1, labels: {group: load}}
status: {capacity: {cpu: "8", memory: 32Gi}}
---
apiVersion: v1
kind: Node
metadata: {name: load-2, labels: {group: load}}
status: {capacity: {cpu: "8", memory: 32Gi}}
---
apiVersion: slo.koordinator.sh/v1alpha1
kind: NodeMetric
metadata: {name: load-1}
status: {updateTime: "2030-01-01T12:00:00Z", nodeMetric: {nodeUsage: {resources: {cpu: "7", memory: 1Gi}}}}
---
apiVersion: slo.koordinator.sh/v1alpha1
kind: NodeMetric
metadata: {name: load-2}
status: {updateTime: "2030-01-01T12:00:00Z", nodeMetric: {nodeUsage: {resources: {cpu: "1", memory: 1Gi}}}}
---
apiVersion: v1
kind: Pod
metadata: {name: by-load, annotations: {berth.dev/want: 'on load-2'}}
spec:
  nodeSelector: {group: load}
  containers: [{name: main, image: app, resources: {limits: {cpu: "1"}}}]
---
# Quotas and gangs.
apiVersion: v1
kind: Node
metadata: {name: team, labels: {group: team}}
status: {capacity: {cpu: "8", memory: 32Gi}}
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata: {name: team, namespace: ops, annotations: {quota.scheduling.koordinator.sh/namespaces: '["team"]', contact: SECRET}}
spec: {max: {cpu: "1"}}
---
apiVersion: v1
kind: Pod
metadata: {name: by-quota, namespace: team, annotations: {berth.dev/want: 'WaitingForQuota'}}
spec:
  nodeSelector: {group: team}
  containers: [{name: main, image: app, resources: {limits: {cpu: "2"}}}]
---
{apiVersion: scheduling.sigs.k8s.io/v1alpha1, kind: PodGroup, metadata: {name: pair}, spec: {minMember: 2}}
---
apiVersion: v1
kind: Pod
metadata: {name: by-gang, labels: {pod-group.scheduling.sigs.k8s.io: pair}, annotations: {berth.dev/want: 'on ,'}}
spec:
  nodeSelector: {group: team}
  containers: [{name: main, image: app, resources: {limits: {cpu: "1"}}}]
---
# Reservations.
apiVersion: v1
kind: Node
metadata: {name: reserved, labels: {group: reserved}}
status: {capacity: {cpu: "8", memory: 32Gi}}
---
apiVersion: scheduling.koordinator.sh/v1alpha1
kind: Reservation
metadata: {name: spot}
spec:
  ttl: 0s
  owners: [{labelSelector: {matchLabels: {owns: spot}}}]
  template: {spec: {containers: [{name: main, resources: {requests: {cpu: "8"}}, env: [{name: A, value: SECRET}]}]}}
status: {phase: Available, nodeName: reserved, allocatable: {cpu: "8"}}
---
apiVersion: v1
kind: Pod
metadata: {name: by-owner, labels: {owns: spot}, annotations: {berth.dev/want: '"name":"spot"'}}
spec:
  nodeSelector: {group: reserved}
  containers: [{name: main, image: app, resources: {limits: {cpu: "1"}}}]
---
# Preemption, which spares a budget.
apiVersion: v1
kind: Node
metadata: {name: full-1, labels: {group: full}}
status: {capacity: {cpu: "8", memory: 32Gi}}
---
apiVersion: v1
kind: Node
metadata: {name: full-2, labels: {group: full}}
status: {capacity: {cpu: "8", memory: 32Gi}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: db}, spec: {selector: {matchLabels: {app: db}}}, status: {disruptionsAllowed: 0}}
---
apiVersion: v1
kind: Pod
metadata: {name: db, labels: {app: db}, annotations: {berth.dev/want: 'on full-1'}}
spec:
  nodeSelector: {group: full}
  containers: [{name: main, image: app, resources: {limits: {cpu: "8"}}}]
  nodeName: full-1
status: {phase: Running, podIP: SECRET, conditions: [{type: Ready, status: "True", message: SECRET}]}
---
apiVersion: v1
kind: Pod
metadata: {name: batch}
spec:
  nodeSelector: {group: full}
  containers: [{name: main, image: app, resources: {limits: {cpu: "8"}}}]
  nodeName: full-2
  priority: 1
status: {phase: Running, podIP: SECRET, conditions: [{type: Ready, status: "True", message: SECRET}]}
---
apiVersion: v1
kind: Pod
metadata: {name: by-eviction, annotations: {berth.dev/want: 'full-2'}}
spec:
  nodeSelector: {group: full}
  containers: [{name: main, image: app, resources: {limits: {cpu: "8"}}}]
  priority: 9
