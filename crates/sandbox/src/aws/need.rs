//! The permissions that a call needs. Each service lists them in its own `needs`.

use super::tags::Tags;
use super::world::Scope;
use crate::wire::Params;

/// What an action is checked against.
#[derive(Clone)]
pub(super) struct Resource {
    /// Where an id is yet to be chosen, it has a literal `*`.
    pub(super) arn: String,
    pub(super) tags: Tags,
    /// What a refusal calls it, if not by its ARN.
    pub(super) label: Option<String>,
}

impl Resource {
    pub(super) fn new(arn: impl Into<String>, tags: Option<&Tags>) -> Self {
        Self {
            arn: arn.into(),
            tags: tags.cloned().unwrap_or_default(),
            label: None,
        }
    }

    /// For an action that has no resource type. Only `"Resource": "*"` covers it.
    pub(super) fn any() -> Self {
        Self::new("*", None)
    }
}

/// One action on one resource.
#[derive(Clone)]
pub(super) struct Need {
    /// With its service, as in `iam:PassRole`.
    pub(super) action: String,
    pub(super) resource: Resource,
    /// The condition keys that the request sets. A key with several values repeats.
    pub(super) keys: Vec<(String, String)>,
    /// Another action that will do instead.
    pub(super) alternative: Option<&'static str>,
    /// Whether the resource's own policy allows it, so that the caller's need only not deny it.
    pub(super) is_granted: bool,
    /// The code and the opening words of a refusal, where the service has its own.
    pub(super) wording: Option<(&'static str, String)>,
}

impl Need {
    pub(super) fn new(action: impl Into<String>, resource: Resource) -> Self {
        Self {
            action: action.into(),
            resource,
            keys: Vec::new(),
            alternative: None,
            is_granted: false,
            wording: None,
        }
    }

    /// An action that has no resource type.
    pub(super) fn anywhere(action: impl Into<String>) -> Self {
        Self::new(action, Resource::any())
    }

    pub(super) fn pass_role(role: Resource, service: &str) -> Self {
        let role = Resource::new(role.arn, Some(&role.tags));
        Self::new("iam:PassRole", role).with("iam:PassedToService", service)
    }

    /// The account counts as never having had the role, so every use asks for it.
    pub(super) fn linked_role(scope: &Scope, service: &str, name: &str) -> Self {
        let arn = scope.global_arn("iam", &format!("role/aws-service-role/{service}/{name}"));
        Self::new("iam:CreateServiceLinkedRole", Resource::new(arn, None))
            .with("iam:AWSServiceName", service)
    }

    /// Sets a condition key, if there is a value.
    pub(super) fn with<'a>(mut self, key: &str, value: impl Into<Option<&'a str>>) -> Self {
        let pair = value.into().map(|value| (key.to_owned(), value.to_owned()));
        self.keys.extend(pair);
        self
    }

    /// Sets `aws:RequestTag/KEY` and `aws:TagKeys`.
    pub(super) fn tagging(self, tags: &Tags) -> Self {
        tags.iter().fold(self, |need, (key, value)| {
            need.with(&format!("aws:RequestTag/{key}"), value.as_str())
                .with("aws:TagKeys", key.as_str())
        })
    }

    /// Sets `aws:TagKeys` alone.
    pub(super) fn untagging(self, keys: &[String]) -> Self {
        keys.iter()
            .fold(self, |need, key| need.with("aws:TagKeys", key.as_str()))
    }

    pub(super) fn worded(self, code: &'static str, opening: impl Into<String>) -> Self {
        Self {
            wording: Some((code, opening.into())),
            ..self
        }
    }
}

/// The tags in a list of `Key` and `Value` pairs. They are unchecked, since permission comes first.
pub(super) fn requested_tags(params: Params, name: &str) -> Tags {
    let pairs = params.list(name);
    pairs
        .filter_map(|pair| Some((pair.owned("Key")?, pair.owned("Value").unwrap_or_default())))
        .collect()
}
