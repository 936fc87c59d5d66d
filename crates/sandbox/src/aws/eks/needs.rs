//! The permissions that EKS's calls need.

use super::Eks;
use crate::aws::ec2::launch_needs;
use crate::aws::iam::needs::{role_at, role_named};
use crate::aws::need::{Need, Resource};
use crate::aws::tags::Tags;
use crate::aws::world::Scope;
use crate::aws::{ACCOUNT, kms};
use crate::wildcard;
use crate::wire::Params;

const EKS: &str = "eks.amazonaws.com";
const PODS: &str = "pods.eks.amazonaws.com";
const INVALID_REQUEST: &str = "InvalidRequestException";

/// Where a request names a part of a cluster, the part's type, and what precedes its name in its ARN.
const PARTS: [(&str, &str, &str); 5] = [
    ("/nodegroupName", "nodegroup", ""),
    ("/addonName", "addon", ""),
    ("/fargateProfileName", "fargateprofile", ""),
    ("/capabilityName", "capability", "*/"),
    (
        "/identityProviderConfig/name",
        "identityproviderconfig",
        "oidc/",
    ),
];

/// The end of an operation's name, where its request has a role, whom that is passed to, and what
/// else EKS does to the role as the caller.
const ROLES: [(&str, &str, &str, &[&str]); 8] = [
    ("Cluster", "/roleArn", EKS, &[]),
    ("Cluster", "/computeConfig/nodeRoleArn", EKS, &[]),
    ("ClusterConfig", "/computeConfig/nodeRoleArn", EKS, &[]),
    (
        "Nodegroup",
        "/nodeRole",
        EKS,
        &["iam:GetRole", "iam:ListAttachedRolePolicies"],
    ),
    (
        "FargateProfile",
        "/podExecutionRoleArn",
        EKS,
        &["iam:GetRole"],
    ),
    ("Addon", "/serviceAccountRoleArn", EKS, &[]),
    ("PodIdentityAssociation", "/roleArn", PODS, &["iam:GetRole"]),
    (
        "Capability",
        "/roleArn",
        "capabilities.eks.amazonaws.com",
        &[],
    ),
];

/// An operation, and the service and name of the role that it makes.
const LINKED_ROLES: [(&str, &str, &str); 3] = [
    ("CreateCluster", EKS, "AWSServiceRoleForAmazonEKS"),
    (
        "CreateNodegroup",
        "eks-nodegroup.amazonaws.com",
        NODE_GROUP_ROLE,
    ),
    (
        "CreateFargateProfile",
        "eks-fargate.amazonaws.com",
        "AWSServiceRoleForAmazonEKSForFargate",
    ),
];
const NODE_GROUP_ROLE: &str = "AWSServiceRoleForAmazonEKSNodegroup";

/// The ARN and tags of every cluster and part.
fn everything(eks: &Eks) -> Vec<(&String, &Tags)> {
    let mut all: Vec<_> = eks.groups.values().map(|it| (&it.arn, &it.tags)).collect();
    for cluster in eks.clusters.values() {
        all.push((&cluster.arn, &cluster.tags));
        all.extend(cluster.addons.values().map(|it| (&it.arn, &it.tags)));
        all.extend(cluster.entries.values().map(|it| (&it.arn, &it.tags)));
        all.extend(
            cluster
                .fargate_profiles
                .values()
                .map(|it| (&it.arn, &it.tags)),
        );
        all.extend(cluster.pod_identities.iter().map(|it| (&it.arn, &it.tags)));
        all.extend(cluster.capabilities.values().map(|it| (&it.arn, &it.tags)));
        all.extend(
            cluster
                .identity_provider
                .iter()
                .map(|it| (&it.arn, &it.tags)),
        );
    }
    all
}

/// The resource whose ARN fits, or else the pattern itself.
fn find(scope: &Scope, pattern: &str) -> Resource {
    let mut all = everything(scope.eks).into_iter();
    match all.find(|(arn, _)| wildcard::matches(pattern, arn)) {
        Some((arn, tags)) => Resource::new(arn, Some(tags)),
        None => Resource::new(pattern, None),
    }
}

fn text_at<'a>(params: Params<'a>, pointer: &str) -> Option<&'a str> {
    let text = params.0.pointer(pointer)?.as_str();
    text.filter(|text| !text.is_empty())
}

/// The ARN of the part of a cluster that a request names, with `*` for what EKS chooses.
fn part(scope: &Scope, cluster: &str, params: Params) -> Option<String> {
    let resource = if let Some(principal) = params.text("principalArn") {
        let entries = scope.eks.cluster(params).ok().map(|it| &it.entries);
        if let Some(entry) = entries.and_then(|entries| entries.get(principal)) {
            return Some(entry.arn.clone());
        }
        let account = principal.split(':').nth(4).unwrap_or(ACCOUNT);
        let mut path = principal.rsplit(':').next()?.split('/');
        let (kind, name) = (path.next()?, path.next_back().unwrap_or_default());
        format!("access-entry/{cluster}/{kind}/{account}/{name}/*")
    } else if let Some(id) = params.text("associationId") {
        format!("podidentityassociation/{cluster}/{id}")
    } else {
        PARTS.iter().find_map(|(pointer, kind, infix)| {
            Some(format!(
                "{kind}/{cluster}/{infix}{}/*",
                text_at(params, pointer)?
            ))
        })?
    };
    Some(scope.arn("eks", &resource))
}

/// What a call is about. A part is created on its cluster.
fn subject(scope: &Scope, action: &str, params: Params) -> Resource {
    if let Some(arn) = params.text("resourceArn") {
        return find(scope, arn);
    }
    let Some(cluster) = params.text("name") else {
        return Resource::any();
    };
    let part = part(scope, cluster, params).filter(|_| !action.starts_with("Create"));
    let arn = part.unwrap_or_else(|| scope.arn("eks", &format!("cluster/{cluster}")));
    find(scope, &arn)
}

fn of_role(scope: &Scope, arn: &str, service: &str, reads: &[&str]) -> Vec<Need> {
    let reads = reads
        .iter()
        .map(|read| Need::new(*read, role_named(scope, arn)));
    let pass = Need::pass_role(role_at(scope, arn), service);
    [pass].into_iter().chain(reads).collect()
}

/// An addon's calls also act on the pod identities that it owns or asks for.
fn of_addon_identities(scope: &Scope, action: &str, addon: &str, params: Params) -> Vec<Need> {
    let need = |resource| Need::new(format!("eks:{action}"), resource);
    let mut needs = Vec::new();
    if action == "DeleteAddon" || params.has("podIdentityAssociations") {
        let all = scope
            .eks
            .clusters
            .values()
            .flat_map(|it| &it.pod_identities);
        let owned = all.filter(|it| it.owner_arn.as_deref() == Some(addon));
        needs.extend(owned.map(|it| need(Resource::new(&it.arn, Some(&it.tags)))));
    }
    let cluster = params.text("name").unwrap_or_default();
    for identity in params.list("podIdentityAssociations") {
        let arn = scope.arn("eks", &format!("podidentityassociation/{cluster}/*"));
        needs.push(need(Resource::new(arn, None)));
        if let Some(role) = identity.text("roleArn") {
            needs.extend(of_role(scope, role, PODS, &["iam:GetRole"]));
        }
    }
    needs
}

/// EKS tries a launch from the user's template as the caller.
fn of_template(scope: &Scope, params: Params) -> Vec<Need> {
    let wanted = params.child("launchTemplate");
    let subnets = match scope.eks.group(params) {
        Ok(group) => group.subnets.clone(),
        Err(_) => params.texts("subnets"),
    };
    let names = ["id", "name", "version"].map(|member| wanted.text(member));
    let opening = "You are not authorized to launch instances with this launch template.";
    let launch = launch_needs::of_template(scope, names, &subnets).into_iter();
    let launch = launch.map(|need| need.worded(INVALID_REQUEST, opening));
    let read = Need::anywhere("ec2:DescribeLaunchTemplateVersions");
    [read].into_iter().chain(launch).collect()
}

pub(super) fn of(scope: &Scope, action: &str, params: Params) -> Vec<Need> {
    let subject = subject(scope, action, params);
    let tags = params.map("tags").unwrap_or_default();
    let resource = match action {
        "CreateCluster" => Resource::any(),
        _ => subject.clone(),
    };
    let own = Need::new(format!("eks:{action}"), resource);
    let mut needs = vec![own.tagging(&tags).untagging(&params.texts("tagKeys"))];
    if !tags.is_empty() && action != "TagResource" {
        needs.push(Need::new("eks:TagResource", subject.clone()).tagging(&tags));
    }
    for (end, pointer, service, reads) in ROLES {
        if let Some(arn) = text_at(params, pointer).filter(|_| action.ends_with(end)) {
            needs.extend(of_role(scope, arn, service, reads));
        }
    }
    if action.ends_with("Addon") {
        needs.extend(of_addon_identities(scope, action, &subject.arn, params));
    }
    if action == "CreateNodegroup" {
        let opening = "You are not authorized to perform ec2:DescribeSubnets.";
        needs.push(Need::anywhere("ec2:DescribeSubnets").worded(INVALID_REQUEST, opening));
        let opening = format!(
            "Failed to validate if SLR: {NODE_GROUP_ROLE} already exists due to missing \
             permissions for 'iam:GetRole'."
        );
        let read = Need::new("iam:GetRole", role_named(scope, NODE_GROUP_ROLE));
        needs.push(read.worded(INVALID_REQUEST, opening));
    }
    if params.has("launchTemplate") {
        needs.extend(of_template(scope, params));
    }
    let configs = params.list("encryptionConfig");
    for key in configs.filter_map(|config| config.child("provider").text("keyArn")) {
        let actions = ["kms:DescribeKey", "kms:CreateGrant"];
        needs.extend(actions.map(|action| Need::new(action, kms::resource(scope, key))));
    }
    let linked = LINKED_ROLES.iter().filter(|(maker, ..)| *maker == action);
    needs.extend(linked.map(|(_, service, name)| Need::linked_role(scope, service, name)));
    needs
}
