//! The IAM policies that a file needs. Nothing here asks the account.

mod actions;
mod policy;
mod reviewer;
mod roles;

use clusterwright_engine::{Error, Records, Result};
use clusterwright_spec::{Addon, AddonIdentity, AnySpec, EksCluster, Network, Provider};
use serde::Serialize;
use serde_json::{Value, json};

use self::actions::{self as may, InEc2};
use self::policy::{Document, chosen, literal};
use crate::account::{CLUSTER_TAG, Partition, iam_path};
use crate::cluster::pathless_roles;

const ANY: [&str; 1] = ["*"];
const ALWAYS: Value = Value::Null;

/// What is known of whoever is to have the permissions.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Grantee {
    /// The account's id. Any by default.
    pub account: Option<String>,
    /// `BUCKET[/FOLDER]`, if the record is not in the default bucket.
    pub bucket: Option<String>,
    /// The ARN of the role that reviews plans.
    pub reviewer: Option<String>,
    /// Whether the cluster is adopted, or is about to be.
    pub adopts: bool,
}

/// What a file's cluster takes.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Permissions {
    /// The policy for every command.
    pub lifecycle: Value,
    /// The policy for `plan`.
    pub read_only: Value,
    /// What admits that one to an EKS cluster.
    pub access_entry: Option<Value>,
    /// The objects that let it read there.
    pub rbac: Vec<Value>,
}

struct Writer<'a> {
    cluster: &'a str,
    region: &'a str,
    partition: &'static str,
    account: &'a str,
    /// Absent for a self-managed cluster.
    eks: Option<&'a EksCluster>,
    has_own_vpc: bool,
    grantee: &'a Grantee,
}

impl Permissions {
    /// Fails for a cluster that is not in AWS.
    pub fn of(spec: &AnySpec, grantee: &Grantee) -> Result<Self> {
        let (eks, has_own_vpc) = match spec {
            AnySpec::Eks(spec) => (
                Some(&spec.cluster),
                matches!(spec.cluster.network, Network::New(_)),
            ),
            AnySpec::Kubeadm(spec) => match &spec.cluster.provider {
                Provider::Ec2 { subnets } => (None, subnets.is_none()),
                Provider::Gce { .. } => {
                    return Err(Error::invalid(
                        "this writes AWS's policies, and the cluster is on GCE",
                    )
                    .remedy("There, a call that is denied names the permission that it lacked."));
                }
            },
        };
        let (partition, account) = (
            Partition::of(spec.region()).name(),
            grantee.account.as_deref().unwrap_or("*"),
        );
        let writer = Writer {
            cluster: spec.name(),
            region: spec.region(),
            partition,
            account,
            eks,
            has_own_vpc,
            grantee,
        };
        let read_only = writer.reading();
        let mut lifecycle = read_only.clone();
        writer.keep_record(&mut lifecycle);
        eks.iter()
            .for_each(|it| writer.manage_eks(it, &mut lifecycle));
        writer.manage_iam(&mut lifecycle);
        writer.manage_machines(&mut lifecycle);
        let unknown = format!(
            "arn:{partition}:iam::{}:role/REVIEWER",
            grantee.account.as_deref().unwrap_or("ACCOUNT")
        );
        Ok(Self {
            lifecycle: lifecycle.finish(),
            read_only: read_only.finish(),
            access_entry: eks
                .map(|_| reviewer::access_entry(grantee.reviewer.as_ref().unwrap_or(&unknown))),
            rbac: eks
                .map(|_| reviewer::rbac(spec.platform().is_some()))
                .unwrap_or_default(),
        })
    }
}

impl Writer<'_> {
    fn arn(&self, service: &str, resource: &str) -> String {
        let region = if service == "iam" { "" } else { self.region };
        format!(
            "arn:{}:{service}:{region}:{}:{resource}",
            self.partition, self.account
        )
    }

    /// The cluster, and each kind of its parts.
    fn in_eks(&self) -> Vec<String> {
        let parts = "access-entry addon capability fargateprofile identityproviderconfig nodegroup podidentityassociation";
        let parts = parts
            .split(' ')
            .filter(|_| self.eks.is_some())
            .map(|it| format!("{it}/{}/*", self.cluster));
        parts
            .chain([format!("cluster/{}", self.cluster)])
            .map(|it| self.arn("eks", &it))
            .collect()
    }

    fn log_group(&self) -> Vec<String> {
        let arn = self.arn(
            "logs",
            &format!("log-group:/aws/eks/{}/cluster", self.cluster),
        );
        self.eks
            .iter()
            .flat_map(|_| [arn.clone(), format!("{arn}:*")])
            .collect()
    }

    /// The ARN of the record's bucket, and that of the cluster's folder in it.
    fn store(&self) -> (String, String) {
        let usual = format!("clusterwright-{}-{}", self.account, self.region);
        let location = self.grantee.bucket.as_deref().map_or(usual, literal);
        let (prefix, bucket) = (
            format!("arn:{}:s3:::", self.partition),
            location.split('/').next().unwrap_or_default(),
        );
        (
            format!("{prefix}{bucket}"),
            format!(
                "{prefix}{location}/{}",
                Records::folder_of(self.account, self.region, self.cluster)
            ),
        )
    }

    fn in_region(&self) -> Value {
        json!({"StringEquals": {"aws:RequestedRegion": self.region}})
    }

    fn reading(&self) -> Document {
        let mut policy = Document::default();
        let stacks: may::Actions = &[("cloudformation", "DescribeStacks ListStacks")];
        policy.allow(
            "Read",
            chosen([
                (may::READ, true),
                (may::READ_CATALOGUES, self.eks.is_some()),
                (stacks, self.grantee.adopts),
            ]),
            ANY,
            ALWAYS,
        );
        policy.allow("ReadCluster", may::READ_CLUSTER, self.in_eks(), ALWAYS);
        let published = format!(
            "arn:{}:ssm:{}::parameter/aws/service/*",
            self.partition, self.region
        );
        policy.allow(
            "FindImages",
            &[("ssm", "GetParameter")],
            [published],
            ALWAYS,
        );
        policy.allow(
            "ReadLogGroup",
            &[("logs", "ListTagsForResource")],
            self.log_group(),
            ALWAYS,
        );
        let key = self
            .eks
            .and_then(|it| it.control_plane.secrets_key.as_ref());
        policy.allow(
            "ReadKey",
            &[("kms", "DescribeKey")],
            key.map(|it| self.key(it)),
            ALWAYS,
        );
        // A self-managed cluster's keys, join token and snapshots are in that folder too, and are not for a reviewer.
        let of_machines = [
            "kubeadm/authority/ca.crt",
            "kubeadm/charter.json",
            "kubeadm/live/reports/*",
            "kubeadm/live/state",
            "kubeadm/orders/*",
        ];
        let of_machines = of_machines.into_iter().filter(|_| self.eks.is_none());
        let readable = ["record.json", "revisions/*"]
            .into_iter()
            .chain(of_machines);
        let (bucket, folder) = self.store();
        policy.allow("FindRecord", &[("s3", "ListBucket")], [bucket], ALWAYS);
        policy.allow(
            "ReadRecord",
            &[("s3", "GetObject")],
            readable.map(|it| format!("{folder}/{it}")),
            ALWAYS,
        );
        policy
    }

    /// An alias cannot stand for its key in a policy.
    fn key(&self, arn: &str) -> String {
        if arn.contains(":key/") {
            literal(arn)
        } else {
            self.arn("kms", "key/*")
        }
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
        // Ours start with the cluster's name, and EKS's with `eks-`.
        let groups = [
            Some(self.cluster),
            self.eks.map(|_| "eks"),
            self.grantee.adopts.then_some("*"),
        ];
        let groups = groups.into_iter().flatten().map(|it| {
            self.arn(
                "autoscaling",
                &format!("autoScalingGroup:*:autoScalingGroupName/{it}-*"),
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
