# A node group for the controller to keep, in the cluster of examples/eks.yaml.
apiVersion: instancemgr.keikoproj.io/v1alpha1
kind: InstanceGroup

metadata:
  name: workers

spec:
  provisioner: eks
  eks:
    minSize: 2
    maxSize: 4
    configuration:
      clusterName: demo
      image: latest
      instanceType: m5.large
      # Ids or Name tags.
      subnets: [demo/private-us-west-2a, demo/private-us-west-2b]
      securityGroups: [eks-cluster-sg]
