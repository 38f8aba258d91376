---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: nodemetrics.slo.koordinator.sh
spec:
  group: slo.koordinator.sh
  names:
    kind: NodeMetric
    listKind: NodeMetricList
    plural: nodemetrics
    singular: nodemetric
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.nodeMetric.nodeUsage.resources.cpu
      name: CPU
      type: string
    - jsonPath: .status.nodeMetric.nodeUsage.resources.memory
      name: Memory
      type: string
    - jsonPath: .status.updateTime
      name: Reported
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          NodeMetric is a node agent's latest report of what the node of the same name
          really uses. The scheduler only reads it.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: NodeMetricSpec instructs the node agent.
            properties:
              metricCollectPolicy:
                description: CollectPolicy says what to measure and how often to report.
                properties:
                  aggregateDurationSeconds:
                    description: AggregateDurationSeconds is the window that usage
                      is averaged over.
                    format: int64
                    type: integer
                  nodeAggregatePolicy:
                    description: NodeAggregatePolicy asks for percentiles as well.
                    properties:
                      durations:
                        description: Durations are the windows to compute them over,
                          such as 5m.
                        items:
                          type: string
                        type: array
                    type: object
                  nodeMemoryCollectPolicy:
                    description: NodeMemoryCollectPolicy says how much of the page
                      cache counts as used.
                    enum:
                    - usageWithHotPageCache
                    - usageWithoutPageCache
                    - usageWithPageCache
                    type: string
                  reportIntervalSeconds:
                    description: |-
                      ReportIntervalSeconds is the time between reports. The scheduler assumes
                      60 if it is absent.
                    format: int64
                    type: integer
                type: object
            type: object
          status:
            description: |-
              NodeMetricStatus is one report. Sections that a newer agent adds are stored
              as they come.
            properties:
              hostApplicationMetric:
                description: HostApplicationMetric is the usage of named programs
                  outside pods.
                items:
                  description: HostApplicationMetricInfo is the usage of a program
                    that runs outside pods.
                  properties:
                    name:
                      description: Name identifies the program.
                      type: string
                    priority:
                      description: Priority is the class that the program was given.
                      type: string
                    qos:
                      description: QoS is the quality of service that the program
                        was given.
                      type: string
                    usage:
                      description: Usage is the program's average usage.
                      properties:
                        devices:
                          description: |-
                            Devices has an entry for each device. The scheduler does not read them,
                            and they are stored as they come.
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        resources:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: Resources is the amount of each resource.
                          type: object
                      type: object
                  type: object
                type: array
              nodeMetric:
                description: NodeMetric is the usage of the machine.
                properties:
                  aggregatedNodeUsages:
                    description: AggregatedNodeUsages gives statistics of NodeUsage
                      for each window.
                    items:
                      description: AggregatedUsage gives statistics of usage over
                        one window.
                      properties:
                        duration:
                          description: Duration is the length of the window.
                          type: string
                        usage:
                          additionalProperties:
                            description: Usage is an amount of resources in use.
                            properties:
                              devices:
                                description: |-
                                  Devices has an entry for each device. The scheduler does not read them,
                                  and they are stored as they come.
                                items:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              resources:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                description: Resources is the amount of each resource.
                                type: object
                            type: object
                          description: Usage is keyed by avg, p50, p90, p95 or p99.
                          type: object
                      type: object
                    type: array
                  aggregatedSystemUsages:
                    description: AggregatedSystemUsages gives statistics of SystemUsage
                      for each window.
                    items:
                      description: AggregatedUsage gives statistics of usage over
                        one window.
                      properties:
                        duration:
                          description: Duration is the length of the window.
                          type: string
                        usage:
                          additionalProperties:
                            description: Usage is an amount of resources in use.
                            properties:
                              devices:
                                description: |-
                                  Devices has an entry for each device. The scheduler does not read them,
                                  and they are stored as they come.
                                items:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              resources:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                description: Resources is the amount of each resource.
                                type: object
                            type: object
                          description: Usage is keyed by avg, p50, p90, p95 or p99.
                          type: object
                      type: object
                    type: array
                  nodeUsage:
                    description: NodeUsage is the average usage of the whole machine.
                    properties:
                      devices:
                        description: |-
                          Devices has an entry for each device. The scheduler does not read them,
                          and they are stored as they come.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      resources:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: Resources is the amount of each resource.
                        type: object
                    type: object
                  numaUsages:
                    description: NUMAUsages splits the usage by NUMA node.
                    items:
                      description: NUMAUsage is the usage of one NUMA node.
                      properties:
                        nodeUsage:
                          description: NodeUsage is all usage on it.
                          properties:
                            devices:
                              description: |-
                                Devices has an entry for each device. The scheduler does not read them,
                                and they are stored as they come.
                              items:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            resources:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              description: Resources is the amount of each resource.
                              type: object
                          type: object
                        numaNodeID:
                          description: NUMANodeID is the kernel's number for the NUMA
                            node.
                          format: int32
                          type: integer
                        systemUsage:
                          description: SystemUsage is the part outside pods and host
                            applications.
                          properties:
                            devices:
                              description: |-
                                Devices has an entry for each device. The scheduler does not read them,
                                and they are stored as they come.
                              items:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            resources:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              description: Resources is the amount of each resource.
                              type: object
                          type: object
                      required:
                      - numaNodeID
                      type: object
                    type: array
                  systemUsage:
                    description: SystemUsage is the average usage outside pods and
                      host applications.
                    properties:
                      devices:
                        description: |-
                          Devices has an entry for each device. The scheduler does not read them,
                          and they are stored as they come.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      resources:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: Resources is the amount of each resource.
                        type: object
                    type: object
                type: object
                x-kubernetes-preserve-unknown-fields: true
              podsMetric:
                description: PodsMetric is the usage of each pod.
                items:
                  description: PodMetricInfo is the usage of one pod.
                  properties:
                    extensions:
                      description: Extensions is free for the agent's plugins to fill.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: Name is the pod's name.
                      type: string
                    namespace:
                      description: Namespace is the pod's namespace.
                      type: string
                    podUsage:
                      description: PodUsage is the pod's average usage.
                      properties:
                        devices:
                          description: |-
                            Devices has an entry for each device. The scheduler does not read them,
                            and they are stored as they come.
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        resources:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: Resources is the amount of each resource.
                          type: object
                      type: object
                    priority:
                      description: Priority is the pod's class as the agent sees it.
                      type: string
                    qos:
                      description: QoS is the pod's quality of service as the agent
                        sees it.
                      type: string
                  type: object
                type: array
              prodPeakMetric:
                description: ProdPeakMetric is the most that prod pods are expected
                  to use.
                properties:
                  resource:
                    description: Resource is the amount.
                    properties:
                      devices:
                        description: |-
                          Devices has an entry for each device. The scheduler does not read them,
                          and they are stored as they come.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      resources:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: Resources is the amount of each resource.
                        type: object
                    type: object
                type: object
              prodReclaimableMetric:
                description: ProdReclaimableMetric is what prod pods request but are
                  not expected to use.
                properties:
                  resource:
                    description: Resource is the amount.
                    properties:
                      devices:
                        description: |-
                          Devices has an entry for each device. The scheduler does not read them,
                          and they are stored as they come.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      resources:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: Resources is the amount of each resource.
                        type: object
                    type: object
                type: object
              updateTime:
                description: UpdateTime is when the report was made.
                format: date-time
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
    served: true
    storage: true
    subresources:
      status: {}
