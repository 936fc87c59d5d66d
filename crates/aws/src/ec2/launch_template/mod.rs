//! The launch template of a node group, which has the group's name in its key.

mod adopted;
mod content;
mod machine;
mod supplied;
mod wire;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use adopted::{AS_ADOPTED, Launched};
use async_trait::async_trait;
use aws_sdk_ec2::types::{self, ResourceType};
use clusterwright_bootstrap::UserData;
use clusterwright_engine::{Desired, Diff, Edits, Error, Found, Id, Resource, Result, Step};
use clusterwright_spec::Tags;
pub(crate) use content::{Content, Kept, Provenance, plain_price};
pub(crate) use machine::{Disk, Machine, SpotShare};
use serde_json::json;
pub(crate) use supplied::SuppliedVersion;
pub(crate) use wire::{TAGGED_ALIKE, decode_user_data};

use super::tags;
use crate::Aws;
use crate::account::{Explain, every_item, gather, required};
use crate::eks::retag_machines;
use crate::nodes::NodeAccess;

/// How many of the newest versions stay, beside those in use.
const HISTORY: usize = 5;
/// How many changed lines of user data a plan shows in each direction.
const LINES_SHOWN: usize = 8;

#[derive(Debug, Clone)]
pub(crate) struct LaunchTemplate {
    id: Id<Self>,
    pub(crate) name: String,
    /// Our versions, by number.
    pub(crate) versions: BTreeMap<i64, Content>,
    default_version: i64,
    pub(crate) tags: Tags,
}

#[derive(Clone)]
pub(crate) struct LaunchTemplateSpec {
    pub(crate) name: String,
    pub(crate) content: Content,
    /// Whether the user data is only a likeness, because the cluster does not exist yet.
    pub(crate) is_provisional: bool,
    /// The launch configuration that the group leaves. A copy of it says what the old nodes are,
    /// and is what a failed replacement goes back to.
    pub(crate) original: Option<Content>,
    /// The versions that a group launches, or that a machine came from.
    pub(crate) in_use: BTreeSet<i64>,
    /// The Auto Scaling group that EKS runs from it, which only the template can bring tags to.
    pub(crate) managed_by_eks: Option<String>,
    pub(crate) tags: Tags,
}

impl LaunchTemplate {
    /// The versions whose nodes need no replacing to be what a managed group wants.
    pub(crate) fn versions_of(&self, wanted: &Content) -> BTreeSet<i64> {
        let alike = self.versions.iter().filter(|(_, it)| {
            it.machine.shortfall(&wanted.machine).is_empty()
                && it.instance_type == wanted.instance_type
        });
        alike.map(|(number, _)| *number).collect()
    }

    fn newest(&self) -> Option<&Content> {
        self.versions.values().next_back()
    }

    async fn read(aws: &Aws, template: types::LaunchTemplate) -> Result<Option<Self>> {
        let id = required(template.launch_template_id(), "a launch template's id")?;
        let describe = aws.ec2.describe_launch_template_versions();
        let versions = every_item!(describe.launch_template_id(id)).await;
        let ours = |it: &types::LaunchTemplateVersion| it.version_number.zip(Content::read(it));
        let tags = tags::read(template.tags());
        Ok(versions.unless_gone()?.map(|versions| Self {
            id: Id::new(id),
            name: template.launch_template_name.clone().unwrap_or_default(),
            // The tag comes last, to outrank the descriptions of a template that was ours once before.
            versions: (versions.iter().filter_map(ours))
                .chain(
                    adopted::described_versions(&tags, &versions)
                        .into_iter()
                        .flatten(),
                )
                .collect(),
            default_version: template.default_version_number.unwrap_or(1),
            tags,
        }))
    }

    async fn add_version(&mut self, aws: &Aws, content: &Content) -> Result<()> {
        let reply = (aws.ec2.create_launch_template_version())
            .launch_template_id(&self.id)
            .version_description(content.description())
            .launch_template_data(content.request())
            .send()
            .await
            .explain()?;
        let number = reply
            .launch_template_version
            .and_then(|it| it.version_number);
        let number = required(number, "the version's number")?;
        self.versions.insert(number, content.clone());
        Ok(())
    }

    /// Deletes our old versions, to leave room for one more.
    async fn make_room(&mut self, aws: &Aws, in_use: &BTreeSet<i64>) -> Result<()> {
        let old = self.versions.keys().rev().skip(HISTORY - 1).copied();
        let spare = Vec::from_iter(old.filter(|number| !in_use.contains(number)));
        let newest = self.versions.keys().next_back().copied();
        // EC2 does not delete the default version.
        if let Some(newest) = newest.filter(|_| spare.contains(&self.default_version)) {
            let modify = aws
                .ec2
                .modify_launch_template()
                .launch_template_id(&self.id);
            modify
                .default_version(newest.to_string())
                .send()
                .await
                .explain()?;
            self.default_version = newest;
        }
        for numbers in spare.chunks(200) {
            (aws.ec2.delete_launch_template_versions())
                .launch_template_id(&self.id)
                .set_versions(Some(numbers.iter().map(i64::to_string).collect()))
                .send()
                .await
                .unless_gone()?;
            self.versions.retain(|number, _| !numbers.contains(number));
        }
        Ok(())
    }
}

#[async_trait]
impl Resource for LaunchTemplate {
    type Cloud = Aws;
    const KIND: &str = "launch-template";
    // Node access is looked for only while a self-managed group's template exists.
    const OUTLIVES: &[&str] = &[NodeAccess::KIND];

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let describe = aws.ec2.describe_launch_templates().max_results(200);
        let templates = every_item!(describe.set_filters(tags::selecting::<Self>(aws)))
            .await
            .explain()?;
        gather(templates.into_iter().map(|template| async move {
            let template = Self::read(aws, template).await?;
            Ok(template.and_then(|it| aws.recognise(it, |it| &it.tags)))
        }))
        .await
    }

    fn id(&self) -> &Id<Self> {
        &self.id
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let delete = step.cloud().ec2.delete_launch_template();
        delete
            .launch_template_id(&self.id)
            .send()
            .await
            .unless_gone()
            .map(drop)
    }
}

impl LaunchTemplateSpec {
    /// A plan cannot tell whether the user's own settings contradict a cluster that is yet to exist.
    fn ensure_rendered(&self) -> Result<()> {
        if self.content.machine.image.is_some() && self.content.user_data.is_none() {
            return Err(Error::invalid(
                "the group's boot settings do not suit the cluster that has been made",
            )
            .remedy("Run the command again to see which."));
        }
        Ok(())
    }

    fn uncopied_original(&self, live: &LaunchTemplate) -> Option<&Content> {
        let original = self.original.as_ref();
        original.filter(|original| live.versions.values().all(|it| it != *original))
    }
}

#[async_trait]
impl Desired for LaunchTemplateSpec {
    type Resource = LaunchTemplate;
    const LISTED_LATE: bool = true;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, LaunchTemplate>) {
        static NO_TAGS: Tags = Tags::new();
        let (content, newest) = (&self.content, diff.live().and_then(LaunchTemplate::newest));
        let live = newest.map(Content::fields).unwrap_or_default();
        let mut wanted = content.fields();
        if self.is_provisional {
            wanted.extend(
                ["bootstrap", "userData"].map(|it| (it.to_owned(), json!("(new cluster)"))),
            );
        }
        for name in BTreeSet::from_iter(wanted.keys().chain(live.keys())) {
            diff.field(name, wanted.get(name), |_| live.get(name));
        }
        // The tags of another tool's version are not ours to claim.
        if !content.provenance.is_adopted {
            diff.map("instanceTags", &content.tags, |_| {
                newest.map_or(&NO_TAGS, |it| &it.tags)
            });
        }
        if let Some((template, newest)) = diff.live().zip(newest) {
            let is_behind = newest != content || self.uncopied_original(template).is_some();
            // A self-managed group looks for this very content, however slight the difference.
            if is_behind && content.is_self_managed() && !diff.has_found_any() {
                diff.field("version", Some("(new version)"), |_| None);
            }
            note_consequences(diff, newest, content);
        }
        if let Some(original) = &self.original {
            note_inheritance(diff, original, content);
        }
        diff.map("tags", &self.tags, |template| &template.tags);
    }

    async fn create(&self, step: &Step<Aws>) -> Result<LaunchTemplate> {
        self.ensure_rendered()?;
        let first = self.original.as_ref().unwrap_or(&self.content);
        let tags = tags::at_creation(step, ResourceType::LaunchTemplate, &self.tags);
        let reply = (step.cloud().ec2.create_launch_template())
            .launch_template_name(&self.name)
            .version_description(first.description())
            .launch_template_data(first.request())
            .tag_specifications(tags)
            .send()
            .await
            .explain()?;
        let id = reply.launch_template.and_then(|it| it.launch_template_id);
        Ok(LaunchTemplate {
            id: Id::new(required(id, "the launch template's id")?),
            name: self.name.clone(),
            versions: BTreeMap::from([(1, first.clone())]),
            default_version: 1,
            tags: self.tags.clone(),
        })
    }

    async fn update(
        &self,
        step: &Step<Aws>,
        live: &mut LaunchTemplate,
        edits: &Edits,
    ) -> Result<()> {
        let aws = step.cloud();
        self.ensure_rendered()?;
        // First, because the new version is what tells a rerun that this has been done.
        if let Some(group) = self
            .managed_by_eks
            .as_ref()
            .filter(|_| edits.has("instanceTags"))
        {
            let (written, removed) = (edits.written("instanceTags"), edits.removed("instanceTags"));
            retag_machines(aws, group, &written, &removed).await?;
        }
        if let Some(original) = self.uncopied_original(live) {
            live.add_version(aws, original).await?;
        }
        if live.newest() != Some(&self.content) {
            live.make_room(aws, &self.in_use).await?;
            live.add_version(aws, &self.content).await?;
        }
        tags::update(aws, &live.id, edits).await
    }
}

fn note_inheritance(diff: &mut Diff<'_, LaunchTemplate>, original: &Content, new: &Content) {
    diff.note(
        "keeps the launch configuration's value of each setting that the file does not state",
    );
    for device in original
        .machine
        .disks
        .keys()
        .filter(|it| !new.machine.disks.contains_key(*it))
    {
        diff.note(format!(
            "new nodes go without {device}, since the file states the volumes"
        ));
    }
}

fn note_consequences(diff: &mut Diff<'_, LaunchTemplate>, old: &Content, new: &Content) {
    if old.machine == new.machine && old.tags != new.tags {
        diff.note(if new.is_self_managed() {
            "no node is replaced for tags; until one next is, its volumes keep the old tags"
        } else {
            "no node is replaced for tags; until one next is, volumes keep the old tags, and new instances also get the removed ones"
        });
    }
    // The group's own change shows what is lost of a launch configuration's user data.
    let is_own = |it: &Content| !it.provenance.kept.contains(&Kept::UserData);
    if old.machine.boot != new.machine.boot
        && old.provenance.family == new.provenance.family
        && is_own(old)
        && is_own(new)
        && let Some((old, new)) = old.user_data.as_ref().zip(new.user_data.as_ref())
    {
        let mut show = |verb: &str, from: &UserData, to: &UserData| {
            let lines = from.lines_lost_in(to);
            for line in lines.iter().take(LINES_SHOWN) {
                diff.note(format!("user data {verb}: {:.160}", printable(line)));
            }
            if lines.len() > LINES_SHOWN {
                diff.note(format!(
                    "user data {verb} {} more lines",
                    lines.len() - LINES_SHOWN
                ));
            }
        };
        show("loses", old, new);
        show("gains", new, old);
    }
}

/// A line of user data, without the characters that would drive a terminal.
pub(crate) fn printable(line: &str) -> String {
    line.trim().replace(char::is_control, " ")
}
