# Every field that instance-manager 0.17 accepts. `reader/shape.rs` explains the notation.

_: section A node group or a Fargate profile, in instance-manager's format.
apiVersion: (instancemgr.keikoproj.io/v1alpha1)! The version of the format.
kind: (InstanceGroup)! The kind of document.
metadata:
  _: section! The group's name, and the settings that are annotations.
  name: text! The group's name, which is unique in its namespace.
  namespace: text Its namespace, which is default unless stated.
  labels: map Has no effect.
  annotations: map Settings under instancemgr.keikoproj.io/, such as os-family and cluster-autoscaler-enabled.
  <<: {creationTimestamp: any, deletionGracePeriodSeconds: any, deletionTimestamp: any, finalizers: any,
       generateName: any, generation: any, managedFields: any, ownerReferences: any, resourceVersion: any,
       selfLink: any, uid: any}
status: any Has no effect.

spec:
  _: section! What the group is.
  provisioner: (eks eks-managed eks-fargate)! Which of the sections with these names applies.
  strategy:
    _: section How nodes are replaced.
    type: text One of rollingUpdate, crd and managed. Only the controller follows crd.
    rollingUpdate:
      _: section The pace of replacement.
      maxUnavailable: amount How many usable nodes the group may be short of, such as 1 or 25%.
    crd:
      _: section An object that has another controller replace the nodes.
      spec: text A Go template of it, over .InstanceGroup.
      crdName: text The plural of its kind.
      statusJSONPath: text Its field that says how it has ended, such as .status.currentStatus.
      statusSuccessString: text That field's value on success.
      statusFailureString: text That field's value on failure.
      concurrencyPolicy: text Whether to forbid, allow or replace while an earlier one is at work.
      maxRetries: text How often one that fails is submitted again. 3 by default, and -1 is for ever.
  eks:
    _: section An Auto Scaling group.
    minSize: number The fewest machines.
    maxSize: number The most machines.
    type: (LaunchTemplate LaunchConfiguration) Both are read as LaunchTemplate.
    warmPool:
      _: section Stopped machines that are kept ready.
      minSize: number The fewest in the pool.
      maxSize: number The most in the pool and the group together, or -1 for the group's maximum.
    configuration:
      _: section! The machines.
      clusterName: text! The cluster that the group belongs to.
      image: text! Either latest, an image's id, or ssm://RELEASE.
      instanceType: text! The EC2 instance type.
      subnets: text[]! Subnets, each by its id or its Name tag.
      securityGroups: text[]! Security groups, each by its id or its Name tag.
      keyPairName: text The EC2 key pair that may log in.
      labels: map Labels for the nodes.
      taints:
        - _: section-or-map Taints for the nodes.
          key: text! The taint's key.
          value: text The taint's value.
          effect: (NoSchedule PreferNoSchedule NoExecute)! What happens to pods that do not tolerate it.
          timeAdded: text Refused.
      tags: &tags
        - _: section Tags, as a list.
          key: text! The tag's key.
          value: text The tag's value.
      tagSpecifications:
        - _: section Tags for what a launch creates.
          resourceType: (instance volume network-interface spot-instances-request)! What gets them.
          tags: *tags
      roleName: text An existing role to use in place of a new one.
      instanceProfileName: text An existing instance profile.
      managedPolicies: text[] Further policies for the new role, by ARN or by AWS's name.
      spotPrice: numeral Uses spot instances, at up to this many US dollars an hour.
      mixedInstancesPolicy:
        _: section Spreads the group over several types, and between on-demand and spot instances.
        instanceTypes:
          - _: section Further types.
            type: text! The EC2 instance type.
            weight: number The capacity that it counts for.
        instancePool: (SubFamilyFlexible) Uses types like instanceType too.
        baseCapacity: number The capacity that is always on demand.
        spotRatio: amount The share of the rest that is spot, from 0 to 100.
        strategy: (CapacityOptimized LowestPrice) How spot pools are chosen.
        spotPools: number How many of the cheapest pools are used.
      volumes:
        - _: section The disks. One of 32 GiB by default.
          name: text! The device, such as /dev/xvda.
          type: (gp3 gp2 io1 io2 sc1 st1)! The EBS type.
          size: number The size in GiB.
          iops: number Operations per second.
          throughput: number MiB per second, for gp3.
          encrypted: flag Encrypts the disk.
          deleteOnTermination: flag Deletes it with its machine. On by default.
          snapshotId: text The snapshot that it starts from.
          mountOptions:
            _: section Formats and mounts it at first boot.
            fileSystem: (xfs ext4)! What it is formatted as.
            mount: text! The folder.
            persistance: flag Mounts it again after a reboot. On by default.
      bootstrapArguments: text Further arguments for the kubelet.
      bootstrapOptions:
        _: section How a machine joins.
        containerRuntime: (containerd) The only runtime that there is.
        maxPods: number The most pods on a node.
      userData:
        - _: section What a machine runs when it first starts.
          name: text Has no effect.
          stage: (PreBootstrap PostBootstrap NodeConfigYaml)! When it applies.
          data: text! The text, plain or in base64.
      metadataOptions:
        _: section How the instance metadata service answers.
        httpEndpoint: (enabled disabled) Whether it answers at all.
        httpTokens: (required optional) Whether a call needs a token.
        httpPutHopLimit: number How many hops a token may travel. 1 keeps pods out.
      placement:
        _: section Where EC2 puts the machines.
        availabilityZone: text A zone.
        tenancy: (default dedicated host) Whether the hardware is shared.
        hostResourceGroupArn: text A group of dedicated hosts.
      licenseSpecifications: text[] The ARNs of License Manager configurations.
      metricsCollection: text[] The Auto Scaling group's metrics to collect, or all.
      suspendProcesses: text[] Auto Scaling's processes to suspend, or all.
      lifecycleHooks:
        - _: section Pauses in a machine's launch or termination.
          name: text! Unique in the group.
          lifecycle: (Launch Terminate)! What it holds up.
          defaultResult: (ABANDON CONTINUE) What happens when the time runs out.
          heartbeatTimeout: number The seconds that it waits. 300 by default.
          notificationArn: text The queue or topic to notify.
          roleArn: text The role that may publish there.
          metadata: text Text to add to each notification.
  eks-managed:
    _: section A node group that EKS runs.
    minSize: number The fewest machines.
    maxSize: number! The most machines.
    configuration:
      _: section! The machines.
      clusterName: text! The cluster that the group belongs to.
      instanceType: text! The EC2 instance type.
      subnets: text[]! Subnets, each by its id or its Name tag.
      amiType: text The sort of image, such as AL2023_x86_64_STANDARD.
      version: text The nodes' version of Kubernetes.
      releaseVersion: text The release of the image.
      volSize: number The disk's size in GiB.
      nodeRole: text The ARN of an existing role to use in place of a new one.
      nodeLabels: map Labels for the nodes.
      keyPairName: text The EC2 key pair that may log in.
      securityGroups: text[] The security groups that SSH may come from.
      tags: *tags
  eks-fargate:
    _: section A Fargate profile.
    clusterName: text! The cluster that the profile belongs to.
    selectors:
    - _: section! The pods that it runs.
      namespace: text! Their namespace.
      labels: map Labels that they must have.
    subnets: text[] The ids of private subnets.
    podExecutionRoleArn: text An existing role to use in place of a new one.
    tags: map[] Tags, as a list of maps.
