//! The actions behind each thing that a file can ask for: our own calls, and those that AWS documents
//! as needed for them.

/// A service's prefix, and its actions.
pub(super) type Actions = &'static [(&'static str, &'static str)];

/// What any plan may read. `destroy` looks for every kind, whatever the file has.
pub(super) const READ: Actions = &[
    ("autoscaling", "Describe*"),
    ("ec2", "Describe*"),
    ("elasticloadbalancing", "Describe*"),
    (
        "iam",
        "GetInstanceProfile GetRole GetRolePolicy ListAttachedRolePolicies ListInstanceProfiles \
         ListInstanceProfilesForRole ListRolePolicies ListRoles",
    ),
];
/// The same for EKS, where the action takes no resource.
pub(super) const READ_CATALOGUES: Actions = &[
    (
        "eks",
        "DescribeAddonConfiguration DescribeAddonVersions DescribeClusterVersions ListClusters",
    ),
    ("iam", "GetOpenIDConnectProvider ListOpenIDConnectProviders"),
    ("logs", "DescribeLogGroups"),
];
pub(super) const READ_CLUSTER: Actions = &[("eks", "Describe* List*")];

pub(super) const CLUSTER: Actions = &[(
    "eks",
    "AssociateAccessPolicy CreateAccessEntry CreateAddon CreateNodegroup DeleteAccessEntry DeleteAddon DeleteCluster \
     DeleteNodegroup DisassociateAccessPolicy TagResource UntagResource UpdateAccessEntry UpdateAddon UpdateClusterConfig \
     UpdateClusterVersion UpdateNodegroupConfig UpdateNodegroupVersion",
)];
pub(super) const CAPABILITIES: Actions =
    &[("eks", "CreateCapability DeleteCapability UpdateCapability")];
pub(super) const ENCRYPTION: Actions = &[("eks", "AssociateEncryptionConfig")];
pub(super) const FARGATE: Actions = &[("eks", "CreateFargateProfile DeleteFargateProfile")];
pub(super) const IDENTITY_PROVIDERS: Actions = &[(
    "eks",
    "AssociateIdentityProviderConfig DisassociateIdentityProviderConfig",
)];
pub(super) const POD_IDENTITY: Actions = &[(
    "eks",
    "CreatePodIdentityAssociation DeletePodIdentityAssociation UpdatePodIdentityAssociation",
)];

pub(super) const ROLES: Actions = &[(
    "iam",
    "AttachRolePolicy CreateRole DeleteRole DeleteRolePermissionsBoundary DeleteRolePolicy DetachRolePolicy \
     PutRolePermissionsBoundary PutRolePolicy TagRole UntagRole UpdateAssumeRolePolicy",
)];
pub(super) const PROFILES: Actions = &[(
    "iam",
    "AddRoleToInstanceProfile CreateInstanceProfile DeleteInstanceProfile RemoveRoleFromInstanceProfile \
     TagInstanceProfile UntagInstanceProfile",
)];
pub(super) const OIDC_PROVIDER: Actions = &[(
    "iam",
    "AddClientIDToOpenIDConnectProvider CreateOpenIDConnectProvider DeleteOpenIDConnectProvider \
     TagOpenIDConnectProvider UntagOpenIDConnectProvider",
)];
pub(super) const LOGS: Actions = &[(
    "logs",
    "CreateLogGroup DeleteLogGroup DeleteRetentionPolicy PutRetentionPolicy TagResource UntagResource",
)];

pub(super) const SCALING_GROUPS: Actions = &[(
    "autoscaling",
    "AttachLoadBalancerTargetGroups AttachLoadBalancers CreateAutoScalingGroup DeleteAutoScalingGroup DeleteLifecycleHook \
     DeleteWarmPool DetachLoadBalancerTargetGroups DetachLoadBalancers DisableMetricsCollection EnableMetricsCollection \
     PutLifecycleHook PutWarmPool SetInstanceProtection",
)];
/// These serve the Auto Scaling groups that EKS runs too.
pub(super) const ANY_SCALING_GROUP: Actions = &[(
    "autoscaling",
    "CreateOrUpdateTags DeleteTags ResumeProcesses SuspendProcesses TerminateInstanceInAutoScalingGroup UpdateAutoScalingGroup",
)];

/// One part of a cluster in EC2.
pub(super) struct InEc2 {
    /// The actions that name something new, or that may be someone else's.
    pub(super) anywhere: &'static str,
    /// Those that name only what has the cluster's tag.
    pub(super) on_own: &'static str,
}

pub(super) const MACHINES: InEc2 = InEc2 {
    anywhere: "AuthorizeSecurityGroupEgress AuthorizeSecurityGroupIngress CreateLaunchTemplate CreatePlacementGroup \
               CreateSecurityGroup ImportKeyPair RunInstances",
    on_own: "CreateLaunchTemplateVersion DeleteKeyPair DeleteLaunchTemplate DeleteLaunchTemplateVersions DeletePlacementGroup ModifyLaunchTemplate",
};
pub(super) const OWN_VPC: InEc2 = InEc2 {
    anywhere: "AllocateAddress CreateInternetGateway CreateNatGateway CreateRouteTable CreateSubnet CreateVpc",
    on_own: "AssociateRouteTable AttachInternetGateway CreateRoute DeleteInternetGateway DeleteNatGateway DeleteRoute DeleteRouteTable \
             DeleteSubnet DeleteVpc DetachInternetGateway DisassociateRouteTable ModifySubnetAttribute ModifyVpcAttribute ReleaseAddress \
             ReplaceRoute ReplaceRouteTableAssociation",
};
pub(super) const IPV6: InEc2 = InEc2 {
    anywhere: "AssociateVpcCidrBlock CreateEgressOnlyInternetGateway",
    on_own: "AssociateSubnetCidrBlock DeleteEgressOnlyInternetGateway DisassociateSubnetCidrBlock DisassociateVpcCidrBlock",
};
pub(super) const ENDPOINTS: InEc2 = InEc2 {
    anywhere: "CreateVpcEndpoint ModifyVpcEndpoint",
    on_own: "DeleteVpcEndpoints",
};
pub(super) const REMOTE_GATEWAY: InEc2 = InEc2 {
    anywhere: "AttachVpnGateway CreateTransitGatewayVpcAttachment DetachVpnGateway",
    on_own: "DeleteTransitGatewayVpcAttachment ModifyTransitGatewayVpcAttachment",
};
/// A self-managed control plane.
pub(super) const SEATS: InEc2 = InEc2 {
    anywhere: "AllocateAddress AssociateAddress CreateNetworkInterface CreateVolume DisassociateAddress",
    on_own: "AttachVolume DeleteVolume ModifyInstanceAttribute ReleaseAddress TerminateInstances",
};
pub(super) const API_BALANCER: Actions = &[(
    "elasticloadbalancing",
    "AddTags CreateListener CreateLoadBalancer CreateTargetGroup DeleteListener ModifyTargetGroup ModifyTargetGroupAttributes \
     RemoveTags SetSecurityGroups SetSubnets",
)];

/// Nodes leave their balancers before they go, and `destroy` removes what Kubernetes has made. No one tag marks those.
pub(super) const KUBERNETES_MADE: Actions = &[
    (
        "ec2",
        "DeleteNetworkInterface DeleteSecurityGroup RevokeSecurityGroupEgress RevokeSecurityGroupIngress",
    ),
    (
        "elasticloadbalancing",
        "DeleteLoadBalancer DeleteTargetGroup DeregisterInstancesFromLoadBalancer DeregisterTargets \
         RegisterInstancesWithLoadBalancer RegisterTargets",
    ),
];
/// On what has Kubernetes' tag for the cluster: its nodes, and what Karpenter makes.
pub(super) const NODES: Actions = &[
    (
        "ec2",
        "CreateTags DeleteLaunchTemplate DeleteTags TerminateInstances",
    ),
    ("iam", "DeleteInstanceProfile RemoveRoleFromInstanceProfile"),
];
