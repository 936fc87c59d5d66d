//! Making what instance-manager made for a group ours, by tags alone.
//!
//! Its user data is not ours byte for byte, so no comparison could call its nodes current. The group
//! is therefore marked with a digest of what its document said, and keeps its nodes and its launch
//! template until the document says something else.

use clusterwright_engine::{Error, Inventory, Key, Resource, Result, Step};
use clusterwright_nodes::Wishes;
use clusterwright_spec::{
    self as spec, AuthenticationMode, ImageChoice, InstanceGroupName, Spec, Tags,
};
use md5::{Digest, Md5};
use serde_json::{Value, json};

use super::outline::for_writing;
use super::{GroupDocument, Sighting, Ties};
use crate::account::{Explain, KEY_TAG, digest, owned_as, required};
use crate::autoscaling::{
    REGISTRATION_TAG, Registration, ScalingGroup, copy_launch_configuration, describe_tagged,
    edit_tags,
};
use crate::cluster::keys;
use crate::ec2::LaunchTemplate;
use crate::eks::{Cluster, FargateProfile, Member, NodeGroup, first_name, profile_name, retag};
use crate::iam::{InstanceProfile, Role, RoleIdentity, get_role, name_in, read_tags, sdk_tags};
use crate::nodes::take_over_mapping;
use crate::{Aws, ec2};

/// Holds the digest, the market that it is good for, and the number of the template version that the
/// group launched.
const HERITAGE_TAG: &str = "clusterwright.io/inherited";
/// The market of a group that did not buy as its document said, which instance-manager's templates
/// never did with a spot price. Neither the price's coming nor its going is then a change.
const ANY_MARKET: &str = "any";

/// The fields of `configuration` that need no new node. A released digest never changes.
const CHANGED_IN_PLACE: [&str; 7] = [
    "lifecycleHooks",
    "managedPolicies",
    "metricsCollection",
    "nodeLabels",
    "spotPrice",
    "suspendProcesses",
    "tags",
];
/// The annotations that do need one, less their prefix.
const LAUNCH_ANNOTATIONS: [&str; 5] = [
    "os-family",
    "default-labels",
    "custom-networking-enabled",
    "custom-networking-host-pods",
    "custom-networking-prefix-assignment-enabled",
];

/// That a group is still as it was taken over.
#[derive(Clone, Copy)]
pub(super) struct Heritage {
    pub(super) version: Option<i64>,
}

/// What instance-manager has made for a group.
pub struct Predecessor {
    /// The clients to take it over with.
    pub aws: Aws,
    remains: Remains,
}

enum Remains {
    ScalingGroup(Box<ScalingGroup>),
    Managed(Box<Member>),
    Fargate(Box<FargateProfile>),
}

/// What one of instance-manager's Auto Scaling groups launches.
#[derive(Default)]
struct Launched {
    /// The template's id and version, if instance-manager made it.
    template: Option<(String, i64)>,
    image: Option<String>,
    instance_type: Option<String>,
    profile: Option<String>,
    is_spot: bool,
}

impl Heritage {
    pub(super) fn in_force(
        document: &GroupDocument,
        spec: &Spec,
        cluster: &Cluster,
        live: &Inventory<Aws>,
    ) -> Option<Self> {
        let group = spec.cluster.node_groups.first()?;
        let tags = match group.self_managed {
            Some(_) => {
                // Once it has a version of ours there is no way back, as some nodes may be of that.
                let template = live.get::<LaunchTemplate>(&group.name);
                let is_untouched = template.is_none_or(|it| it.versions.is_empty());
                &live
                    .get::<ScalingGroup>(&group.name)
                    .filter(|it| is_untouched && !it.is_deleting)?
                    .tags
            }
            None => match live.get::<NodeGroup>(&group.name)?.members() {
                [only] if !only.is_beyond_repair() => &only.tags,
                _ => return None,
            },
        };
        let mut words = tags.get(HERITAGE_TAG)?.split(' ');
        let is_same = words.next()? == launch_digest(document, group, cluster);
        (is_same && [market(group), ANY_MARKET].contains(&words.next()?)).then(|| Self {
            version: words.next().and_then(|it| it.parse().ok()),
        })
    }
}

fn market(group: &spec::NodeGroup) -> &'static str {
    match group.self_managed.as_ref().map(|it| &it.purchase) {
        Some(spec::Purchase::Spot { .. }) => "spot",
        _ => "normal",
    }
}

fn launch_digest(document: &GroupDocument, group: &spec::NodeGroup, cluster: &Cluster) -> String {
    let section = if group.self_managed.is_some() {
        "eks"
    } else {
        "eks-managed"
    };
    let configuration = &document.content["spec"][section]["configuration"];
    let mut fields = configuration.as_object().cloned().unwrap_or_default();
    let is_blank = |it: &Value| [json!(null), json!(""), json!([]), json!({})].contains(it);
    fields.retain(|name, value| !CHANGED_IN_PLACE.contains(&name.as_str()) && !is_blank(value));
    let mut fields = Value::Object(fields);
    fields.sort_all_objects();
    let annotations = &document.content["metadata"]["annotations"];
    let annotations =
        LAUNCH_ANNOTATIONS.map(|it| &annotations[format!("instancemgr.keikoproj.io/{it}")]);
    // `latest` and a release stand for other images once the cluster has moved on.
    let follows_cluster =
        group.self_managed.is_some() && !matches!(group.image, ImageChoice::Id(_));
    digest(
        json!([
            fields,
            annotations,
            follows_cluster.then_some(&cluster.version)
        ])
        .to_string(),
    )
}

/// What instance-manager calls a group's role and instance profile, and its Fargate role.
pub(super) fn role_names(cluster: &str, group: &InstanceGroupName) -> [String; 2] {
    let name = keys::name_in_instance_manager(cluster, group);
    let for_nodes = if name.len() > 63 {
        hex::encode(Md5::digest(name))
    } else {
        name
    };
    // IAM would refuse to look a longer name up, and instance-manager could not have made it.
    let mut for_fargate = format!("{}-role", profile_name(cluster, &group.full_name()));
    for_fargate.truncate(64);
    [for_nodes, for_fargate]
}

pub(super) fn is_for_fargate(role: &str) -> bool {
    role.starts_with("fargate-") && role.ends_with("-role")
}

impl Sighting {
    /// Looks for what instance-manager has made for a group that has nothing of ours. A managed group
    /// has no tag to tell by, so it must be behind `reported`, the Auto Scaling group in the status.
    pub async fn find_predecessor(
        &self,
        document: &GroupDocument,
        reported: Option<&str>,
    ) -> Result<Option<Predecessor>> {
        let (aws, group) = (&self.aws, document.name.full_name());
        let tags = keys::tags_in_instance_manager(&aws.cluster, &document.name);
        let mut tagged = describe_tagged(
            aws,
            tags.map(|(name, value)| (format!("tag:{name}"), value)),
        )
        .await?;
        let is_unclaimed = |tags: &Tags| !tags.contains_key(KEY_TAG);
        tagged.retain(|it| is_unclaimed(&crate::autoscaling::read_tags(it.tags())));
        let managed = self
            .live
            .get_foreign::<NodeGroup>(&first_name(&group))
            .map(NodeGroup::current);
        let managed = managed.filter(|it| {
            is_unclaimed(&it.tags)
                && it.template.is_none()
                && reported.is_some()
                && it.scaling_group.as_deref() == reported
        });
        let profile = self
            .live
            .get_foreign::<FargateProfile>(&profile_name(&aws.cluster, &group));
        let remains = match (
            &tagged[..],
            managed,
            profile.filter(|it| is_unclaimed(&it.tags)),
        ) {
            ([one], ..) => Remains::ScalingGroup(Box::new(ScalingGroup::read(aws, one)?)),
            ([], Some(member), _) => Remains::Managed(Box::new(member.clone())),
            ([], None, Some(profile)) => Remains::Fargate(Box::new(profile.clone())),
            ([], None, None) => return Ok(None),
            (several, ..) => {
                let names =
                    Vec::from_iter(several.iter().filter_map(|it| it.auto_scaling_group_name()));
                return Err(Error::invalid(format!(
                    "the Auto Scaling groups {} all have its tags",
                    names.join(" and ")
                ))
                .remedy("Remove the instancegroups.keikoproj.io tags from all but one."));
            }
        };
        let aws = for_writing(aws.clone(), document, &Ties::default(), &Wishes::default());
        Ok(Some(Predecessor { aws, remains }))
    }

    /// Tags what was found. The group itself comes last, so a rerun finds it again until all is done.
    /// `spec` is absent for a group that is to go. Returns the keys that have been given out.
    pub async fn take_over(
        &self,
        step: &Step<Aws>,
        found: &Predecessor,
        document: &GroupDocument,
        spec: Option<&Spec>,
    ) -> Result<Vec<Key>> {
        let (aws, group) = (step.cloud(), document.name.full_name());
        let stated = spec.and_then(|it| it.cluster.node_groups.first());
        let heritage = stated.map(|it| launch_digest(document, it, &self.cluster));
        let [node_role, fargate_role] = role_names(&aws.cluster, &document.name);
        let says = |pointer| {
            document
                .content
                .pointer(pointer)
                .and_then(Value::as_str)
                .is_some_and(|it| !it.is_empty())
        };
        let mut taken = Vec::new();
        match &found.remains {
            Remains::Managed(member) => {
                let key = taken.push_mut(Key::of::<NodeGroup>(group));
                let tags = Tags::from_iter(
                    heritage.map(|it| (HERITAGE_TAG.to_owned(), format!("{it} {ANY_MARKET}"))),
                );
                retag(
                    aws,
                    member.arn.as_str(),
                    owned_as(step, key, &tags),
                    Vec::new(),
                )
                .await?;
            }
            Remains::Fargate(profile) => {
                if name_in(profile.role.as_str()) == fargate_role
                    && !says("/spec/eks-fargate/podExecutionRoleArn")
                {
                    let key = Key::of::<Role>(keys::fargate_role(&group));
                    taken.extend(take_role(step, &fargate_role, &key).await?.map(|_| key));
                }
                let tags = owned_as(
                    step,
                    taken.push_mut(Key::of::<FargateProfile>(group)),
                    &Tags::new(),
                );
                retag(aws, profile.id().as_str(), tags, Vec::new()).await?;
            }
            Remains::ScalingGroup(scaling) => {
                let launched = Launched::by(aws, scaling, &document.name).await?;
                if launched.profile.as_ref() == Some(&node_role)
                    && !says("/spec/eks/configuration/roleName")
                {
                    taken = self
                        .take_identity(step, &node_role, &keys::node_role(&group))
                        .await?;
                }
                let stated_alike = stated.filter(|it| launched.is_like(it));
                let mut heritage = heritage.zip(stated_alike).map(|(digest, group)| {
                    let is_obeyed = launched.is_spot == (market(group) == "spot");
                    format!(
                        "{digest} {}",
                        if is_obeyed { market(group) } else { ANY_MARKET }
                    )
                });
                if let Some((id, version)) = &launched.template {
                    // Otherwise it would launch our first version before any canary had tried that.
                    scaling.pin_version(aws, *version).await?;
                    let tags = owned_as(
                        step,
                        taken.push_mut(Key::of::<LaunchTemplate>(&group)),
                        &Tags::new(),
                    );
                    ec2::tags::edit(aws, std::slice::from_ref(id), &tags, &[]).await?;
                    heritage = heritage.map(|it| format!("{it} {version}"));
                }
                // Labels and taints are not given again, as agents remove some taints on purpose.
                let registration =
                    stated.map(|it| Registration::new(&it.labels, &it.taints).mark());
                let notes = [(HERITAGE_TAG, heritage), (REGISTRATION_TAG, registration)];
                let notes = Tags::from_iter(
                    notes
                        .into_iter()
                        .filter_map(|(key, it)| Some((key.to_owned(), it?))),
                );
                let tags = owned_as(step, taken.push_mut(Key::of::<ScalingGroup>(group)), &notes);
                edit_tags(aws, &scaling.name, &tags, &[]).await?;
            }
        }
        Ok(taken)
    }

    /// The role and the instance profile of this name, and the role's line in `aws-auth`.
    async fn take_identity(
        &self,
        step: &Step<Aws>,
        name: &str,
        key_name: &str,
    ) -> Result<Vec<Key>> {
        let (aws, mut taken) = (step.cloud(), vec![Key::of::<Role>(key_name)]);
        let Some(role) = take_role(step, name, &taken[0]).await? else {
            return Ok(Vec::new());
        };
        if self.cluster.authentication != AuthenticationMode::Api {
            take_over_mapping(aws, &role, &taken[0]).await?;
        }
        let key = Key::of::<InstanceProfile>(key_name);
        let tag = aws.iam.tag_instance_profile().instance_profile_name(name);
        let tagged = tag
            .set_tags(sdk_tags(owned_as(step, &key, &Tags::new())))
            .send()
            .await;
        taken.extend(tagged.unless_gone()?.map(|_| key));
        Ok(taken)
    }
}

/// IAM spans regions, so the role may be that of a cluster of the same name in another.
async fn take_role(step: &Step<Aws>, name: &str, key: &Key) -> Result<Option<RoleIdentity>> {
    let aws = step.cloud();
    let Some(role) = get_role(aws, name).await? else {
        return Ok(None);
    };
    let tags = read_tags(role.tags());
    if tags.contains_key(KEY_TAG)
        && aws
            .marks::<Role>(&tags)
            .is_none_or(|(marked, _)| marked != key.name)
    {
        return Ok(None);
    }
    let tags = sdk_tags(owned_as(step, key, &Tags::new()));
    aws.iam
        .tag_role()
        .role_name(name)
        .set_tags(tags)
        .send()
        .await
        .explain()?;
    Ok(Some(RoleIdentity::of(&role)))
}

impl Launched {
    async fn by(aws: &Aws, group: &ScalingGroup, name: &InstanceGroupName) -> Result<Self> {
        if let Some(configuration) = &group.launch_configuration {
            let copy = copy_launch_configuration(aws, configuration).await?;
            return Ok(Self {
                template: None,
                image: copy.machine.image,
                instance_type: copy.instance_type,
                profile: copy.machine.profile,
                is_spot: copy.spot_price.is_some(),
            });
        }
        let Some(id) = &group.launch.template else {
            return Ok(Self::default());
        };
        let describe = aws
            .ec2
            .describe_launch_template_versions()
            .launch_template_id(id);
        let reply = describe
            .versions(group.launch.version.as_deref().unwrap_or("$Default"))
            .send()
            .await
            .explain()?;
        let version = required(
            reply.launch_template_versions().first(),
            "the template's version",
        )?;
        let prefix = keys::name_in_instance_manager(&aws.cluster, name) + "-";
        let is_theirs = version
            .launch_template_name()
            .is_some_and(|it| it.starts_with(&prefix));
        let data = required(version.launch_template_data(), "the version's content")?;
        let profile = data
            .iam_instance_profile()
            .and_then(|it| it.arn().or(it.name()));
        Ok(Self {
            template: version
                .version_number
                .filter(|_| is_theirs)
                .map(|it| (id.to_string(), it)),
            image: data.image_id.clone(),
            instance_type: data.instance_type().map(ToString::to_string),
            profile: profile.map(|it| name_in(it).to_owned()),
            is_spot: data.instance_market_options.is_some(),
        })
    }

    /// If not, the document was edited after instance-manager last looked.
    fn is_like(&self, group: &spec::NodeGroup) -> bool {
        let has_image =
            !matches!(&group.image, ImageChoice::Id(id) if self.image.as_ref() != Some(id));
        has_image && self.instance_type.as_ref() == group.instance_types.first()
    }
}
