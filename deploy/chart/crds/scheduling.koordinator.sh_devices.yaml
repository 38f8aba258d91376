---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: devices.scheduling.koordinator.sh
spec:
  group: scheduling.koordinator.sh
  names:
    kind: Device
    listKind: DeviceList
    plural: devices
    singular: device
  scope: Cluster
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Device lists the GPUs, RDMA cards and FPGAs of the node whose name it bears.
          The node's agent writes it, and the scheduler only reads it.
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
            description: DeviceSpec is the hardware of one node.
            properties:
              devices:
                description: Devices has one entry for each card.
                items:
                  description: DeviceInfo describes one card.
                  properties:
                    conditions:
                      description: Conditions explain Health. The scheduler does not
                        read them.
                      items:
                        description: Condition contains details for one aspect of
                          the current state of this API Resource.
                        properties:
                          lastTransitionTime:
                            description: |-
                              lastTransitionTime is the last time the condition transitioned from one status to another.
                              This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                            format: date-time
                            type: string
                          message:
                            description: |-
                              message is a human readable message indicating details about the transition.
                              This may be an empty string.
                            maxLength: 32768
                            type: string
                          observedGeneration:
                            description: |-
                              observedGeneration represents the .metadata.generation that the condition was set based upon.
                              For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                              with respect to the current state of the instance.
                            format: int64
                            minimum: 0
                            type: integer
                          reason:
                            description: |-
                              reason contains a programmatic identifier indicating the reason for the condition's last transition.
                              Producers of specific condition types may define expected values and meanings for this field,
                              and whether the values are considered a guaranteed API.
                              The value should be a CamelCase string.
                              This field may not be empty.
                            maxLength: 1024
                            minLength: 1
                            pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                            type: string
                          status:
                            description: status of the condition, one of True, False,
                              Unknown.
                            enum:
                            - "True"
                            - "False"
                            - Unknown
                            type: string
                          type:
                            description: type of condition in CamelCase or in foo.example.com/CamelCase.
                            maxLength: 316
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                            type: string
                        required:
                        - lastTransitionTime
                        - message
                        - reason
                        - status
                        - type
                        type: object
                      type: array
                    health:
                      default: false
                      description: Health must be true for the card to take more pods.
                      type: boolean
                    id:
                      description: ID is the card's own identifier, such as a GPU's
                        UUID.
                      type: string
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels describe the card, for a pod's hint to select
                        by.
                      type: object
                    minor:
                      description: |-
                        Minor numbers the node's cards of one type from 0. A card without it is
                        not used.
                      format: int32
                      type: integer
                    moduleID:
                      description: ModuleID is the card's physical position. The scheduler
                        does not read it.
                      format: int32
                      type: integer
                    resources:
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      description: |-
                        Resources is the card's capacity. A GPU has 100 koordinator.sh/gpu-core,
                        100 koordinator.sh/gpu-memory-ratio, and its koordinator.sh/gpu-memory in
                        bytes. Other cards have 100 koordinator.sh/rdma or koordinator.sh/fpga.
                      type: object
                    topology:
                      description: Topology says where the card is attached.
                      properties:
                        busID:
                          description: BusID is the PCI address, as domain:bus:device.function.
                          type: string
                        nodeID:
                          description: NodeID is the NUMA zone, or -1 for none.
                          format: int32
                          type: integer
                        pcieID:
                          description: PCIEID is the PCIe switch.
                          type: string
                        socketID:
                          description: SocketID is the CPU socket.
                          format: int32
                          type: integer
                      required:
                      - nodeID
                      - pcieID
                      - socketID
                      type: object
                    type:
                      description: Type is gpu, rdma or fpga.
                      type: string
                    vfGroups:
                      description: VFGroups are the card's virtual functions.
                      items:
                        description: VirtualFunctionGroup is some virtual functions
                          that have the same labels.
                        properties:
                          labels:
                            additionalProperties:
                              type: string
                            type: object
                          vfs:
                            items:
                              description: VirtualFunction is one slice of an SR-IOV
                                card.
                              properties:
                                busID:
                                  type: string
                                minor:
                                  format: int32
                                  type: integer
                              required:
                              - minor
                              type: object
                            type: array
                        type: object
                      type: array
                  required:
                  - health
                  type: object
                type: array
            type: object
          status:
            description: |-
              DeviceStatus is stored for other programs. The scheduler neither reads nor
              writes it: each pod's annotation says which cards it has.
            properties:
              allocations:
                items:
                  description: DeviceAllocation lists the users of one type of card.
                  properties:
                    entries:
                      items:
                        description: DeviceAllocationItem is one pod and its cards.
                        properties:
                          minors:
                            items:
                              format: int32
                              type: integer
                            type: array
                          name:
                            type: string
                          namespace:
                            type: string
                          uuid:
                            type: string
                        type: object
                      type: array
                    type:
                      description: DeviceType is a kind of card.
                      type: string
                  type: object
                type: array
            type: object
        type: object
    served: true
    storage: true
