//! The launch template of a node group, which has the group's name in its key.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use aws_sdk_ec2::types::{
    self, LaunchTemplateTagSpecificationRequest, RequestLaunchTemplateData, ResourceType,
};
use clusterwright_engine::{Desired, Diff, Edits, Found, Id, Resource, Result, Step};
use clusterwright_spec::Tags;

use super::{Machine, tags};
use crate::Aws;
use crate::account::{Explain, every_item, gather, required};
use crate::eks::retag_machines;

/// Tells our versions from those made by hand, which may hold settings that we do not read.
const DESCRIPTION: &str = "Made by Clusterwright";

#[derive(Debug, Clone)]
pub(crate) struct LaunchTemplate {
    id: Id<Self>,
    /// Our versions, each with its machine and that machine's tags.
    versions: BTreeMap<i64, (Machine, Tags)>,
    tags: Tags,
}

#[derive(Clone)]
pub(crate) struct LaunchTemplateSpec {
    pub(crate) name: String,
    pub(crate) machine: Machine,
    pub(crate) machine_tags: Tags,
    pub(crate) tags: Tags,
}

impl LaunchTemplate {
    /// The versions that give this machine. They differ in tags at most, which is no reason to
    /// replace a node.
    pub(crate) fn versions_of(&self, machine: &Machine) -> BTreeSet<i64> {
        let versions = self.versions.iter().filter(|(_, (it, _))| it == machine);
        versions.map(|(number, _)| *number).collect()
    }

    async fn read(aws: &Aws, template: types::LaunchTemplate) -> Result<Option<Self>> {
        let id = required(template.launch_template_id(), "a launch template's id")?;
        let describe = aws
            .ec2
            .describe_launch_template_versions()
            .launch_template_id(id);
        let versions = every_item!(describe).await;
        let ours = |version: &types::LaunchTemplateVersion| {
            let data = version.launch_template_data()?;
            let mut tagged = data.tag_specifications().iter();
            let instance = tagged.find(|it| it.resource_type == Some(ResourceType::Instance));
            let content = (
                Machine::read(data),
                tags::read(instance.map_or(&[], |it| it.tags())),
            );
            (version.version_description() == Some(DESCRIPTION))
                .then_some((version.version_number?, content))
        };
        Ok(versions.unless_gone()?.map(|versions| Self {
            id: Id::new(id),
            versions: versions.iter().filter_map(ours).collect(),
            tags: tags::read(template.tags()),
        }))
    }
}

#[async_trait]
impl Resource for LaunchTemplate {
    type Cloud = Aws;
    const KIND: &str = "launch-template";

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let describe = aws
            .ec2
            .describe_launch_templates()
            .filters(tags::of_cluster(aws));
        let templates = every_item!(describe).await.explain()?;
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
        let delete = step
            .cloud()
            .ec2
            .delete_launch_template()
            .launch_template_id(&self.id);
        delete.send().await.unless_gone().map(drop)
    }
}

impl LaunchTemplateSpec {
    fn content(&self) -> (Machine, Tags) {
        (self.machine.clone(), self.machine_tags.clone())
    }

    /// A whole version, since one based on another would inherit what the file has dropped.
    fn data(&self) -> RequestLaunchTemplateData {
        let kinds = [
            ResourceType::Instance,
            ResourceType::Volume,
            ResourceType::NetworkInterface,
        ];
        let tagged = kinds.map(|kind| {
            let tagged = LaunchTemplateTagSpecificationRequest::builder().resource_type(kind);
            tagged
                .set_tags(tags::to_sdk(self.machine_tags.clone()))
                .build()
        });
        self.machine
            .request()
            .set_tag_specifications(Some(tagged.into()))
            .build()
    }
}

#[async_trait]
impl Desired for LaunchTemplateSpec {
    type Resource = LaunchTemplate;
    const LISTED_LATE: bool = true;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, LaunchTemplate>) {
        static NO_TAGS: Tags = Tags::new();
        let newest = diff.live().and_then(|it| it.versions.values().next_back());
        let live = newest
            .map(|(machine, _)| machine.fields())
            .unwrap_or_default();
        let wanted = self.machine.fields();
        for name in BTreeSet::from_iter(wanted.keys().chain(live.keys())) {
            diff.field(name, wanted.get(name), |_| live.get(name));
        }
        diff.map("instanceTags", &self.machine_tags, |_| {
            newest.map_or(&NO_TAGS, |(_, tags)| tags)
        });
        if newest
            .is_some_and(|(machine, tags)| *machine == self.machine && *tags != self.machine_tags)
        {
            diff.note("no node is replaced for tags; until one next is, volumes keep the old tags, and new instances also get the removed ones");
        }
        diff.map("tags", &self.tags, |template| &template.tags);
    }

    async fn create(&self, step: &Step<Aws>) -> Result<LaunchTemplate> {
        let reply = (step.cloud().ec2.create_launch_template())
            .launch_template_name(&self.name)
            .version_description(DESCRIPTION)
            .launch_template_data(self.data())
            .tag_specifications(tags::at_creation(
                step,
                ResourceType::LaunchTemplate,
                &self.tags,
            ))
            .send()
            .await
            .explain()?;
        let id = reply.launch_template.and_then(|it| it.launch_template_id);
        Ok(LaunchTemplate {
            id: Id::new(required(id, "the launch template's id")?),
            versions: BTreeMap::from([(1, self.content())]),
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
        // First, because the new version is what tells a rerun that this has been done.
        if edits.has("instanceTags") {
            let (written, removed) = (edits.written("instanceTags"), edits.removed("instanceTags"));
            retag_machines(aws, &step.key().name, &written, &removed).await?;
        }
        if live.versions.values().next_back() != Some(&self.content()) {
            let reply = (aws.ec2.create_launch_template_version())
                .launch_template_id(&live.id)
                .version_description(DESCRIPTION)
                .launch_template_data(self.data())
                .send()
                .await
                .explain()?;
            let number = reply
                .launch_template_version
                .and_then(|it| it.version_number);
            live.versions
                .insert(required(number, "the version's number")?, self.content());
        }
        tags::update(aws, &live.id, edits).await
    }
}
