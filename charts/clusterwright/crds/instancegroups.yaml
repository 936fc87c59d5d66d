# Generated from crates/controller/src/definition.rs. See docs/testing.md.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: instancegroups.instancemgr.keikoproj.io
spec:
  group: instancemgr.keikoproj.io
  names:
    kind: InstanceGroup
    listKind: InstanceGroupList
    plural: instancegroups
    shortNames:
    - ig
    singular: instancegroup
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.currentState
      name: State
      priority: 0
      type: string
    - jsonPath: .status.currentMin
      name: Min
      priority: 0
      type: integer
    - jsonPath: .status.currentMax
      name: Max
      priority: 0
      type: integer
    - jsonPath: .status.activeScalingGroupName
      name: Group Name
      priority: 0
      type: string
    - jsonPath: .status.provisioner
      name: Provisioner
      priority: 0
      type: string
    - jsonPath: .status.strategy
      name: Strategy
      priority: 0
      type: string
    - jsonPath: .status.lifecycle
      name: Lifecycle
      priority: 0
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      priority: 0
      type: date
    - jsonPath: .status.rollout.outdated
      name: Outdated
      priority: 1
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A node group or a Fargate profile of an EKS cluster.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What the group is.
            properties:
              eks:
                description: An Auto Scaling group.
                properties:
                  configuration:
                    description: The machines.
                    properties:
                      bootstrapArguments:
                        description: Further arguments for the kubelet.
                        type: string
                      bootstrapOptions:
                        description: How a machine joins.
                        properties:
                          containerRuntime:
                            description: The only runtime that there is.
                            type: string
                          maxPods:
                            description: The most pods on a node.
                            format: int64
                            type: integer
                        type: object
                      clusterName:
                        description: The cluster that the group belongs to.
                        type: string
                      image:
                        description: Either latest, an image's id, or ssm://RELEASE.
                        type: string
                      instanceProfileName:
                        description: An existing instance profile.
                        type: string
                      instanceType:
                        description: The EC2 instance type.
                        type: string
                      keyPairName:
                        description: The EC2 key pair that may log in.
                        type: string
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels for the nodes.
                        type: object
                      licenseSpecifications:
                        description: The ARNs of License Manager configurations.
                        items:
                          type: string
                        type: array
                      lifecycleHooks:
                        description: Pauses in a machine's launch or termination.
                        items:
                          properties:
                            defaultResult:
                              description: What happens when the time runs out.
                              type: string
                            heartbeatTimeout:
                              description: The seconds that it waits. 300 by default.
                              format: int64
                              type: integer
                            lifecycle:
                              description: What it holds up.
                              type: string
                            metadata:
                              description: Text to add to each notification.
                              type: string
                            name:
                              description: Unique in the group.
                              type: string
                            notificationArn:
                              description: The queue or topic to notify.
                              type: string
                            roleArn:
                              description: The role that may publish there.
                              type: string
                          type: object
                        type: array
                      managedPolicies:
                        description: Further policies for the new role, by ARN or by AWS's name.
                        items:
                          type: string
                        type: array
                      metadataOptions:
                        description: How the instance metadata service answers.
                        properties:
                          httpEndpoint:
                            description: Whether it answers at all.
                            type: string
                          httpPutHopLimit:
                            description: How many hops a token may travel. 1 keeps pods out.
                            format: int64
                            type: integer
                          httpTokens:
                            description: Whether a call needs a token.
                            type: string
                        type: object
                      metricsCollection:
                        description: The Auto Scaling group's metrics to collect, or all.
                        items:
                          type: string
                        type: array
                      mixedInstancesPolicy:
                        description: Spreads the group over several types, and between on-demand and spot instances.
                        properties:
                          baseCapacity:
                            description: The capacity that is always on demand.
                            format: int64
                            type: integer
                          instancePool:
                            description: Uses types like instanceType too.
                            type: string
                          instanceTypes:
                            description: Further types.
                            items:
                              properties:
                                type:
                                  description: The EC2 instance type.
                                  type: string
                                weight:
                                  description: The capacity that it counts for.
                                  format: int64
                                  type: integer
                              type: object
                            type: array
                          spotPools:
                            description: How many of the cheapest pools are used.
                            format: int64
                            type: integer
                          spotRatio:
                            description: The share of the rest that is spot, from 0 to 100.
                            x-kubernetes-int-or-string: true
                          strategy:
                            description: How spot pools are chosen.
                            type: string
                        type: object
                      placement:
                        description: Where EC2 puts the machines.
                        properties:
                          availabilityZone:
                            description: A zone.
                            type: string
                          hostResourceGroupArn:
                            description: A group of dedicated hosts.
                            type: string
                          tenancy:
                            description: Whether the hardware is shared.
                            type: string
                        type: object
                      roleName:
                        description: An existing role to use in place of a new one.
                        type: string
                      securityGroups:
                        description: Security groups, each by its id or its Name tag.
                        items:
                          type: string
                        type: array
                      spotPrice:
                        description: Uses spot instances, at up to this many US dollars an hour.
                        type: string
                      subnets:
                        description: Subnets, each by its id or its Name tag.
                        items:
                          type: string
                        type: array
                      suspendProcesses:
                        description: Auto Scaling's processes to suspend, or all.
                        items:
                          type: string
                        type: array
                      tagSpecifications:
                        description: Tags for what a launch creates.
                        items:
                          properties:
                            resourceType:
                              description: What gets them.
                              type: string
                            tags:
                              description: Tags, as a list.
                              items:
                                additionalProperties:
                                  type: string
                                type: object
                              type: array
                          type: object
                        type: array
                      tags:
                        description: Tags, as a list.
                        items:
                          additionalProperties:
                            type: string
                          type: object
                        type: array
                      taints:
                        description: Taints for the nodes.
                        items:
                          properties:
                            effect:
                              description: What happens to pods that do not tolerate it.
                              type: string
                            key:
                              description: The taint's key.
                              type: string
                            timeAdded:
                              description: Refused.
                              type: string
                            value:
                              description: The taint's value.
                              type: string
                          type: object
                        type: array
                      userData:
                        description: What a machine runs when it first starts.
                        items:
                          properties:
                            data:
                              description: The text, plain or in base64.
                              type: string
                            name:
                              description: Has no effect.
                              type: string
                            stage:
                              description: When it applies.
                              type: string
                          type: object
                        type: array
                      volumes:
                        description: The disks. One of 32 GiB by default.
                        items:
                          properties:
                            deleteOnTermination:
                              description: Deletes it with its machine. On by default.
                              type: boolean
                            encrypted:
                              description: Encrypts the disk.
                              type: boolean
                            iops:
                              description: Operations per second.
                              format: int64
                              type: integer
                            mountOptions:
                              description: Formats and mounts it at first boot.
                              properties:
                                fileSystem:
                                  description: What it is formatted as.
                                  type: string
                                mount:
                                  description: The folder.
                                  type: string
                                persistance:
                                  description: Mounts it again after a reboot. On by default.
                                  type: boolean
                              type: object
                            name:
                              description: The device, such as /dev/xvda.
                              type: string
                            size:
                              description: The size in GiB.
                              format: int64
                              type: integer
                            snapshotId:
                              description: The snapshot that it starts from.
                              type: string
                            throughput:
                              description: MiB per second, for gp3.
                              format: int64
                              type: integer
                            type:
                              description: The EBS type.
                              type: string
                          type: object
                        type: array
                    type: object
                  maxSize:
                    description: The most machines.
                    format: int64
                    type: integer
                  minSize:
                    description: The fewest machines.
                    format: int64
                    type: integer
                  type:
                    description: Both are read as LaunchTemplate.
                    type: string
                  warmPool:
                    description: Stopped machines that are kept ready.
                    properties:
                      maxSize:
                        description: The most in the pool and the group together, or -1 for the group's maximum.
                        format: int64
                        type: integer
                      minSize:
                        description: The fewest in the pool.
                        format: int64
                        type: integer
                    type: object
                type: object
              eks-fargate:
                description: A Fargate profile.
                properties:
                  clusterName:
                    description: The cluster that the profile belongs to.
                    type: string
                  podExecutionRoleArn:
                    description: An existing role to use in place of a new one.
                    type: string
                  selectors:
                    description: The pods that it runs.
                    items:
                      properties:
                        labels:
                          additionalProperties:
                            type: string
                          description: Labels that they must have.
                          type: object
                        namespace:
                          description: Their namespace.
                          type: string
                      type: object
                    type: array
                  subnets:
                    description: The ids of private subnets.
                    items:
                      type: string
                    type: array
                  tags:
                    description: Tags, as a list of maps.
                    items:
                      additionalProperties:
                        type: string
                      type: object
                    type: array
                type: object
              eks-managed:
                description: A node group that EKS runs.
                properties:
                  configuration:
                    description: The machines.
                    properties:
                      amiType:
                        description: The sort of image, such as AL2023_x86_64_STANDARD.
                        type: string
                      clusterName:
                        description: The cluster that the group belongs to.
                        type: string
                      instanceType:
                        description: The EC2 instance type.
                        type: string
                      keyPairName:
                        description: The EC2 key pair that may log in.
                        type: string
                      nodeLabels:
                        additionalProperties:
                          type: string
                        description: Labels for the nodes.
                        type: object
                      nodeRole:
                        description: The ARN of an existing role to use in place of a new one.
                        type: string
                      releaseVersion:
                        description: The release of the image.
                        type: string
                      securityGroups:
                        description: The security groups that SSH may come from.
                        items:
                          type: string
                        type: array
                      subnets:
                        description: Subnets, each by its id or its Name tag.
                        items:
                          type: string
                        type: array
                      tags:
                        description: Tags, as a list.
                        items:
                          additionalProperties:
                            type: string
                          type: object
                        type: array
                      version:
                        description: The nodes' version of Kubernetes.
                        type: string
                      volSize:
                        description: The disk's size in GiB.
                        format: int64
                        type: integer
                    type: object
                  maxSize:
                    description: The most machines.
                    format: int64
                    type: integer
                  minSize:
                    description: The fewest machines.
                    format: int64
                    type: integer
                type: object
              provisioner:
                description: Which of the sections with these names applies.
                type: string
              strategy:
                description: How nodes are replaced.
                properties:
                  crd:
                    description: An object that has another controller replace the nodes.
                    properties:
                      concurrencyPolicy:
                        description: Whether to forbid, allow or replace while an earlier one is at work.
                        type: string
                      crdName:
                        description: The plural of its kind.
                        type: string
                      maxRetries:
                        description: How often one that fails is submitted again. 3 by default, and -1 is for ever.
                        format: int64
                        type: integer
                      spec:
                        description: A Go template of it, over .InstanceGroup.
                        type: string
                      statusFailureString:
                        description: That field's value on failure.
                        type: string
                      statusJSONPath:
                        description: Its field that says how it has ended, such as .status.currentStatus.
                        type: string
                      statusSuccessString:
                        description: That field's value on success.
                        type: string
                    type: object
                  rollingUpdate:
                    description: The pace of replacement.
                    properties:
                      maxUnavailable:
                        description: How many usable nodes the group may be short of, such as 1 or 25%.
                        x-kubernetes-int-or-string: true
                    type: object
                  type:
                    description: One of rollingUpdate, crd and managed. Only the controller follows crd.
                    type: string
                type: object
            type: object
          status:
            properties:
              activeLaunchConfigurationName:
                description: The launch configuration that the group was taken over with.
                type: string
              activeLaunchTemplateName:
                description: Its launch template.
                type: string
              activeScalingGroupName:
                description: Its Auto Scaling group.
                type: string
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      type: string
                    message:
                      description: Why, in full.
                      type: string
                    observedGeneration:
                      description: The generation of the spec that it is about.
                      type: integer
                    reason:
                      description: Why, in a word.
                      type: string
                    status:
                      description: True or False.
                      type: string
                    type:
                      description: One of Ready, NodesReady and Progressing.
                      type: string
                  type: object
                type: array
              configMD5:
                description: A hash of the ConfigMap whose defaults apply.
                type: string
              currentMax:
                description: The most machines.
                type: integer
              currentMin:
                description: The fewest machines.
                type: integer
              currentState:
                description: How the group stands, in a word.
                type: string
              latestTemplateVersion:
                description: The version of the template that it launches.
                type: string
              lifecycle:
                description: One of normal, spot and mixed.
                type: string
              nodesInstanceRoleArn:
                description: The role of its nodes.
                type: string
              observedGeneration:
                description: The generation of the spec that this status is about.
                type: integer
              provisioner:
                description: Its provisioner, after defaults.
                type: string
              rollout:
                properties:
                  outdated:
                    description: How many of its nodes are not of the current spec.
                    type: integer
                  size:
                    description: How many nodes the group should have.
                    type: integer
                type: object
              strategy:
                description: Its strategy, after defaults.
                type: string
              strategyResourceName:
                description: The latest object of the crd strategy.
                type: string
              strategyResourceNamespace:
                description: That object's namespace.
                type: string
              strategyRetryCount:
                description: How often that object has been submitted again.
                type: integer
              usingSpotRecommendation:
                description: Whether a recommendation decides its spot price.
                type: boolean
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
