//! A launch template that another tool made.
//!
//! A version's description cannot be written afterwards, so a tag of the template holds the number of
//! the version that its group launched at the adoption, and the description that this lacks. Earlier
//! versions count as that one, since an adoption replaces no node.

use aws_sdk_ec2::types::LaunchTemplateVersion;
use clusterwright_engine::Result;
use clusterwright_spec::Tags;

use super::{Content, Kept, LaunchTemplate, Provenance, SpotShare};
use crate::Aws;
use crate::account::{ADOPTED_TAG, Explain, KEY_TAG, digest, required};

/// No file's boot settings have this digest, so only the group's heritage keeps the user data.
pub(crate) const AS_ADOPTED: &str = "adopted";

/// One version of a template, whoever made either.
#[derive(Clone)]
pub(crate) struct Launched {
    pub(crate) template: LaunchTemplate,
    pub(crate) number: i64,
    pub(crate) content: Content,
}

/// The versions that the template's tag describes.
pub(super) fn described_versions(
    tags: &Tags,
    all: &[LaunchTemplateVersion],
) -> Option<Vec<(i64, Content)>> {
    let (number, description) = tags.get(ADOPTED_TAG)?.split_once(' ')?;
    let number = number.parse().ok()?;
    let version = all.iter().find(|it| it.version_number == Some(number))?;
    let mut content = Content::read_settings(version)?.described_as(description)?;
    content.provenance.is_adopted = true;
    let numbers = all.iter().filter_map(|it| it.version_number);
    Some(
        numbers
            .filter(|it| *it <= number)
            .map(|it| (it, content.clone()))
            .collect(),
    )
}

impl Launched {
    /// `version` is a number, `$Latest` or `$Default`.
    pub(crate) async fn find(aws: &Aws, id: &str, version: &str) -> Result<Option<Self>> {
        let (templates, versions) = futures::join!(
            aws.ec2
                .describe_launch_templates()
                .launch_template_ids(id)
                .send(),
            aws.ec2
                .describe_launch_template_versions()
                .launch_template_id(id)
                .versions(version)
                .send(),
        );
        let template = templates
            .unless_gone()?
            .and_then(|it| it.launch_templates?.pop());
        let version = versions
            .unless_gone()?
            .and_then(|it| it.launch_template_versions?.pop());
        let Some((template, version)) = template.zip(version) else {
            return Ok(None);
        };
        let Some(template) = LaunchTemplate::read(aws, template).await? else {
            return Ok(None);
        };
        let number = required(version.version_number, "the version's number")?;
        // One that has been released still has our descriptions, but the file behind them may be gone.
        let ours = template
            .versions
            .get(&number)
            .filter(|_| template.tags.contains_key(KEY_TAG));
        let content = match ours {
            Some(ours) => ours.clone(),
            None => all_kept(
                id,
                required(Content::read_settings(&version), "the version's content")?,
            ),
        };
        Ok(Some(Self {
            template,
            number,
            content,
        }))
    }

    /// The template as it is read once it has [`Self::mark`].
    pub(crate) fn as_adopted(&self) -> LaunchTemplate {
        let versions = (1..=self.number).map(|it| (it, self.content.clone()));
        LaunchTemplate {
            versions: versions.collect(),
            ..self.template.clone()
        }
    }

    pub(crate) fn mark(&self) -> String {
        format!("{} {}", self.number, self.content.description())
    }
}

/// Like the copy of a launch configuration.
fn all_kept(id: &str, mut content: Content) -> Content {
    let user_data = content.user_data.as_ref().map_or(&[][..], |it| it.bytes());
    content.machine.boot = Some(format!("kept-{}", digest(user_data)));
    content.machine.spot = content.spot_price.as_ref().map(|_| SpotShare::default());
    let kept = Kept::ALL.into_iter().map(|(it, _)| it);
    content.provenance = Provenance {
        copy_of: Some(digest(id)),
        kept: kept
            .filter(|it| *it != Kept::SpotPrice || content.spot_price.is_some())
            .collect(),
        kept_despite: Some(AS_ADOPTED.to_owned()),
        is_adopted: true,
        ..Provenance::default()
    };
    content
}
