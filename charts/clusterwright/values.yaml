image:
  # Required: where you pushed the image of the Containerfile.
  repository: ""
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The cluster's name in EKS. By default it is looked for among all in the region.
clusterName: ""
# By default AWS_REGION, which EKS sets in a pod that has a role.
region: ""
# If set, it refuses to work in any other account.
account: ""

# The namespace of the ConfigMap `instance-manager`, which holds defaults and boundaries.
configNamespace: instance-manager
driftInterval: 5m
# How many nodes may be draining at once, over all groups. By default there is no limit.
maxNodesInReplacement: null
# Further flags of `clusterwright controller`, such as ["--max-surge=10%"].
extraArgs: []
# Further environment variables, such as a proxy's.
extraEnv: []

serviceAccount:
  name: clusterwright
  # For a role by IRSA: {eks.amazonaws.com/role-arn: ARN}. A pod identity needs none.
  annotations: {}

rbac:
  # Lets it edit aws-auth, and so grant any access. Turn it off if the cluster's authentication mode is API.
  awsAuth: true
  # The custom resources that groups with the `crd` strategy may have it submit.
  strategies:
    - apiGroups: [upgrademgr.keikoproj.io]
      resources: [rollingupgrades]

# One leads, and the others stand by.
replicas: 2
# For /metrics, /healthz and /readyz.
port: 8080
resources:
  requests: {cpu: 100m, memory: 192Mi}
priorityClassName: system-cluster-critical
podAnnotations: {}
podLabels: {}
nodeSelector: {kubernetes.io/os: linux}
tolerations: []
# By default the replicas prefer different nodes.
affinity: {}
