# As its owner gave it to eksctl: with no version, no zones and no image family.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata:
  name: shop
  region: us-west-2
  tags: {team: retail}
iam:
  withOIDC: true
  serviceAccounts:
    - metadata: {name: reader}
      attachPolicyARNs: [arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess]
managedNodeGroups:
  - {name: web, minSize: 1, desiredCapacity: 2, maxSize: 4, privateNetworking: true, labels: {role: web}}
nodeGroups:
  - {name: batch, instanceType: c5.large, desiredCapacity: 1, maxSize: 3}
  - {name: legacy, instanceType: t3.large, desiredCapacity: 1, maxSize: 3}
