# An EKS cluster in a new VPC, with two nodes in private subnets.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: demo
  region: us-west-2
  version: "1.34"
  tags:
    team: platform

managedNodeGroups:
  - name: general
    instanceType: m5.large
    minSize: 1
    maxSize: 4
    desiredCapacity: 2
    privateNetworking: true
    labels:
      role: general
