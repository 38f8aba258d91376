---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    api-approved.kubernetes.io: https://github.com/kubernetes-sigs/scheduler-plugins/pull/52
    controller-gen.kubebuilder.io/version: v0.22.0
  name: podgroups.scheduling.sigs.k8s.io
spec:
  group: scheduling.sigs.k8s.io
  names:
    kind: PodGroup
    listKind: PodGroupList
    plural: podgroups
    shortNames:
    - pg
    - pgs
    singular: podgroup
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .spec.minMember
      name: Min
      type: integer
    - jsonPath: .status.scheduled
      name: Scheduled
      type: integer
    - jsonPath: .status.running
      name: Running
      type: integer
    - jsonPath: .status.succeeded
      name: Succeeded
      priority: 1
      type: integer
    - jsonPath: .status.failed
      name: Failed
      priority: 1
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          PodGroup defines a gang: pods that start together or not at all. A pod joins
          by naming it in the label pod-group.scheduling.sigs.k8s.io.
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
            description: PodGroupSpec says when a gang may start.
            properties:
              minMember:
                description: MinMember is how many members must fit at once before
                  any is bound.
                format: int32
                minimum: 0
                type: integer
              minResources:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: |-
                  MinResources is accepted for compatibility and has no effect: the
                  members' own requests decide.
                type: object
              scheduleTimeoutSeconds:
                description: |-
                  ScheduleTimeoutSeconds is how long the gang may hold room while it is
                  incomplete. Absent or not positive, the scheduler's default applies.
                format: int32
                type: integer
            type: object
          status:
            description: PodGroupStatus is written by the scheduler. It is not a subresource.
            properties:
              failed:
                description: Failed counts the members in phase Failed.
                format: int32
                type: integer
              occupiedBy:
                description: |-
                  OccupiedBy lists the owners of one member as namespace/name, sorted and
                  joined by commas.
                type: string
              phase:
                description: |-
                  Phase is Pending, PreScheduling, Scheduling, Scheduled, Running, Failed
                  or Finished.
                type: string
              running:
                description: Running counts the members in phase Running.
                format: int32
                type: integer
              scheduleStartTime:
                description: ScheduleStartTime is when the gang first reached the
                  phase Scheduling.
                format: date-time
                type: string
              scheduled:
                description: Scheduled counts the members that are bound to a node.
                format: int32
                type: integer
              succeeded:
                description: Succeeded counts the members in phase Succeeded.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources: {}
