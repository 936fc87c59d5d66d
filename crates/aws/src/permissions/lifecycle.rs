//! What changing a cluster takes, beyond reading it.

use clusterwright_spec::{Addon, AddonIdentity, EksCluster, Network};
use serde_json::{Value, json};

use super::actions::{self as may, InEc2};
use super::policy::{Document, chosen, literal};
use super::{ALWAYS, ANY, Writer, roles};
use crate::account::{CLUSTER_TAG, iam_path};
use crate::cluster::pathless_roles;

impl Writer<'_> {
    pub(super) fn lifecycle(&self) -> Document {
        let mut policy = self.reading();
        self.keep_record(&mut policy);
        if let Some(file) = self.eks {
            self.manage_eks(file, &mut policy);
        }
        self.manage_iam(&mut policy);
        self.manage_machines(&mut policy);
        policy
    }

    fn in_region(&self) -> Value {
        json!({"StringEquals": {"aws:RequestedRegion": self.region}})
    }

    fn keep_record(&self, policy: &mut Document) {
        let (bucket, folder) = self.store();
        let usual = self.grantee.bucket.is_none().then_some(bucket);
        policy.allow(
            "MakeBucket",
            &[("s3", "CreateBucket PutBucketPublicAccessBlock")],
            usual,
            ALWAYS,
        );
        policy.allow(
            "KeepRecord",
            &[("s3", "DeleteObject GetObject PutObject")],
            [format!("{folder}/*")],
            ALWAYS,
        );
    }

    fn manage_eks(&self, file: &EksCluster, policy: &mut Document) {
        let as_ours = json!({"StringEquals": {format!("aws:RequestTag/{CLUSTER_TAG}"): self.cluster, "aws:RequestedRegion": self.region}});
        policy.allow("CreateCluster", &[("eks", "CreateCluster")], ANY, as_ours);
        let associates = |it: &Addon| {
            matches!(
                it.identity,
                AddonIdentity::PodIdentities(_) | AddonIdentity::RecommendedPodIdentities
            )
        };
        let key = file.control_plane.secrets_key.as_ref();
        let actions = chosen([
            (may::CLUSTER, true),
            (may::CAPABILITIES, !file.capabilities.is_empty()),
            (may::ENCRYPTION, key.is_some()),
            (may::FARGATE, !file.fargate.profiles.is_empty()),
            (may::IDENTITY_PROVIDERS, !file.identity.providers.is_empty()),
            (
                may::POD_IDENTITY,
                !file.identity.pod_identities.is_empty() || file.addons.iter().any(associates),
            ),
        ]);
        policy.allow("ManageCluster", actions, self.in_eks(), ALWAYS);
        policy.allow(
            "EncryptSecrets",
            &[("kms", "CreateGrant")],
            key.map(|it| self.key(it)),
            ALWAYS,
        );
        let logs = file.control_plane.logging.types.is_some();
        policy.allow(
            "ManageLogGroup",
            chosen([(may::LOGS, logs)]),
            self.log_group(),
            ALWAYS,
        );
        let providers = self.arn("iam", &format!("oidc-provider/oidc.eks.{}.*", self.region));
        policy.allow(
            "ManageOidcProvider",
            chosen([(may::OIDC_PROVIDER, file.identity.oidc)]),
            [providers],
            ALWAYS,
        );
    }

    fn manage_iam(&self, policy: &mut Document) {
        let own = |kind: &str| {
            // CloudFormation shortens the stack's name within a role's.
            let eksctls = self
                .grantee
                .adopts
                .then(|| format!("{kind}/eksctl-{:.16}*", format!("{}-", self.cluster)));
            let all = [format!("{kind}{}*", iam_path(self.region, self.cluster))]
                .into_iter()
                .chain(eksctls);
            Vec::from_iter(all.map(|it| self.arn("iam", &it)))
        };
        let named = match self.eks {
            Some(file) if self.grantee.adopts => roles::named(file),
            file => file.into_iter().flat_map(pathless_roles).collect(),
        };
        let mut passed = own("role");
        passed.extend(
            named
                .iter()
                .map(|it| self.arn("iam", &format!("role/{}", literal(it)))),
        );
        policy.allow("ManageRoles", may::ROLES, passed.clone(), ALWAYS);
        policy.allow(
            "ManageInstanceProfiles",
            chosen([(may::PROFILES, self.runs_scaling_groups())]),
            own("instance-profile"),
            ALWAYS,
        );
        for role in self.eks.map(roles::supplied).unwrap_or_default() {
            match role.starts_with("arn:") {
                true => passed.push(literal(role)),
                false => passed.extend(
                    ["", "*/"]
                        .map(|path| self.arn("iam", &format!("role/{path}{}", literal(role)))),
                ),
            }
        }
        policy.allow("PassRoles", &[("iam", "PassRole")], passed, ALWAYS);
        // Only the account knows which role a supplied instance profile holds.
        let has_profile = self.eks.is_some_and(|it| {
            it.node_groups
                .iter()
                .any(|it| it.instance_profile.is_some())
        });
        let to_machines = json!({"StringLike": {"iam:PassedToService": "ec2.*"}});
        policy.allow(
            "PassRolesOfProfiles",
            &[("iam", "PassRole")],
            has_profile.then(|| self.arn("iam", "role/*")),
            to_machines,
        );
        let services = [
            "autoscaling",
            "eks",
            "eks-fargate",
            "eks-nodegroup",
            "elasticloadbalancing",
            "transitgateway",
        ];
        let of_services = json!({"StringEquals": {"iam:AWSServiceName": services.map(|it| format!("{it}.amazonaws.com"))}});
        policy.allow(
            "LinkServices",
            &[("iam", "CreateServiceLinkedRole")],
            ANY,
            of_services,
        );
    }

    fn runs_scaling_groups(&self) -> bool {
        self.eks
            .is_none_or(|it| it.node_groups.iter().any(|it| it.self_managed.is_some()))
    }

    fn manage_machines(&self, policy: &mut Document) {
        let connectivity = self.eks.map(|it| &it.connectivity);
        let has_endpoints = connectivity.is_some_and(|it| {
            it.private_cluster
                .as_ref()
                .is_some_and(|it| it.create_endpoints)
        });
        let parts: [(InEc2, bool); 6] = [
            (may::MACHINES, true),
            (may::OWN_VPC, self.has_own_vpc),
            (
                may::IPV6,
                self.eks
                    .is_some_and(|it| matches!(&it.network, Network::New(it) if it.ipv6.is_some())),
            ),
            (may::ENDPOINTS, has_endpoints),
            (
                may::REMOTE_GATEWAY,
                connectivity
                    .is_some_and(|it| it.remote.as_ref().is_some_and(|it| it.gateway.is_some())),
            ),
            (may::SEATS, self.eks.is_none()),
        ];
        let parts = || parts.iter().filter(|(_, is_on)| *is_on).map(|(it, _)| it);
        let mut anywhere = Vec::from_iter(parts().map(|it| ("ec2", it.anywhere)));
        anywhere.extend(chosen([
            (may::KUBERNETES_MADE, true),
            (may::API_BALANCER, self.eks.is_none()),
        ]));
        if self.grantee.adopts {
            anywhere.extend([("ec2", "CreateTags"), ("autoscaling", "CreateOrUpdateTags")]);
        }
        policy.allow("InRegion", &anywhere, ANY, self.in_region());
        policy.allow(
            "NameEndpoints",
            chosen([(&[("route53", "AssociateVPCWithHostedZone")], has_endpoints)]),
            ANY,
            ALWAYS,
        );
        policy.allow(
            "TagNew",
            &[("ec2", "CreateTags")],
            [self.arn("ec2", "*")],
            json!({"Null": {"ec2:CreateAction": "false"}}),
        );

        let tagged = |key: &str, value: &str| json!({"StringEquals": {format!("aws:ResourceTag/{key}"): value}});
        let on_own = Vec::from_iter(
            parts()
                .map(|it| ("ec2", it.on_own))
                .chain([("ec2", "CreateTags DeleteTags")]),
        );
        policy.allow("OnOwn", &on_own, ANY, tagged(CLUSTER_TAG, self.cluster));
        let of_kubernetes = tagged(&format!("kubernetes.io/cluster/{}", self.cluster), "owned");
        policy.allow("OnNodes", may::NODES, ANY, of_kubernetes);
        // Ours start with the cluster's name, and EKS's with `eks-`. An adopted one may have any.
        let groups = [
            Some(format!("{}-*", self.cluster)),
            self.eks.map(|_| "eks-*".to_owned()),
            self.grantee.adopts.then(|| "*".to_owned()),
        ];
        let groups = groups.into_iter().flatten().map(|it| {
            self.arn(
                "autoscaling",
                &format!("autoScalingGroup:*:autoScalingGroupName/{it}"),
            )
        });
        policy.allow(
            "ManageScalingGroups",
            chosen([
                (may::ANY_SCALING_GROUP, true),
                (may::SCALING_GROUPS, self.runs_scaling_groups()),
            ]),
            groups,
            ALWAYS,
        );
    }
}
