use clusterwright_aws::{Grantee, Permissions};
use clusterwright_engine::Error;
use clusterwright_lifecycle::{Failure, Input};
use serde_json::{Value, json};

use crate::arguments::{self, Format, Part};
use crate::output;

/// How many characters IAM allows a managed policy, without white space.
const MANAGED_POLICY_LIMIT: usize = 6144;

pub(super) fn run(arguments: &arguments::Permissions) -> Result<(), Failure> {
    let spec = Input::load(arguments.files.read()?)?.spec;
    let mut grantee = Grantee::default();
    grantee.account.clone_from(&arguments.account);
    grantee.reviewer.clone_from(&arguments.reviewer);
    grantee.bucket = arguments
        .store
        .as_ref()
        .and_then(|it| it.in_s3())
        .map(str::to_owned);
    grantee.adopts = arguments.adopted;
    let permissions = Permissions::of(&spec, &grantee)?;
    if arguments.only.is_none_or(|it| it == Part::Lifecycle)
        && permissions.lifecycle.to_string().len() > MANAGED_POLICY_LIMIT
    {
        output::say(
            "The lifecycle policy is too long for a managed policy. Give it to a role as an inline one.",
        );
    }
    let format = arguments.output.format;
    let Some(only) = arguments.only else {
        let parts = [
            (Part::Lifecycle, "The IAM policy for every command"),
            (Part::ReadOnly, "The IAM policy for `plan`"),
            (
                Part::AccessEntry,
                "For the ClusterConfig: what admits the role that has the second policy",
            ),
            (
                Part::Rbac,
                "For `kubectl apply`: what that role may read in the cluster",
            ),
        ];
        let shown = parts.into_iter().filter_map(|(part, title)| {
            Some(format!(
                "# {title}\n{}",
                text(&permissions, part, Format::Text)?
            ))
        });
        return Ok(output::result(format, &permissions, || {
            Vec::from_iter(shown).join("\n\n")
        })?);
    };
    let unneeded = || {
        Error::invalid("a self-managed cluster has no access entries")
            .remedy("Its plan needs only the read-only policy.")
    };
    Ok(output::print(
        &text(&permissions, only, format).ok_or_else(unneeded)?,
    )?)
}

/// Each part in the form that its reader takes.
fn text(permissions: &Permissions, part: Part, format: Format) -> Option<String> {
    let document = |value: &Value| match format {
        Format::Json => format!("{value:#}"),
        Format::Text => output::yaml(value),
    };
    Some(match part {
        Part::Lifecycle => format!("{:#}", permissions.lifecycle),
        Part::ReadOnly => format!("{:#}", permissions.read_only),
        Part::AccessEntry => document(
            &json!({"accessConfig": {"accessEntries": [permissions.access_entry.as_ref()?]}}),
        ),
        Part::Rbac => document(
            &json!({"apiVersion": "v1", "kind": "List", "items": Some(&permissions.rbac).filter(|it| !it.is_empty())?}),
        ),
    })
}
