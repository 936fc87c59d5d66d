//! `spec.strategy`.

use crate::reader::Field;
use crate::rules::ensure;
use crate::{Amount, Concurrency, CustomStrategy};

#[rustfmt::skip]
const CRD_FIELDS: [&str; 7] = [
    "concurrencyPolicy", "crdName", "maxRetries", "spec", "statusFailureString", "statusJSONPath",
    "statusSuccessString",
];
const CONCURRENCIES: [(&str, Concurrency); 3] = [
    ("forbid", Concurrency::Forbid),
    ("allow", Concurrency::Allow),
    ("replace", Concurrency::Replace),
];
const USUAL_RETRIES: u32 = 3;

/// Who reads a strategy for what sort of group, which decides the types that can be followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Follower {
    CommandLine,
    Controller,
    Eks,
}

pub(super) fn read(
    strategy: &Field<'_>,
    follower: Follower,
) -> (Option<Amount>, Option<CustomStrategy>) {
    let (kind, crd) = (strategy.get("type"), strategy.get("crd"));
    for name in CRD_FIELDS {
        crd.get(name).text();
    }
    let max_unavailable = strategy.get("rollingUpdate").get("maxUnavailable").amount();
    // instance-manager's own documents spell these words in several ways.
    let word = kind.text().map(str::to_lowercase);
    let unused = match (word.as_deref(), follower) {
        (Some("crd"), Follower::Controller) => return (max_unavailable, custom(&crd)),
        (Some("managed"), Follower::Eks) => None,
        (Some("crd" | "managed"), _) => Some(&kind),
        (Some("rollingupdate") | None, _) => Some(&crd).filter(|crd| crd.is_set()),
        (Some(_), _) => kind.word(&["rollingUpdate", "crd", "managed"]).and(None),
    };
    let (instead, remedy) = match follower {
        Follower::CommandLine => (
            "the command line drains and replaces the nodes itself",
            "use `type: rollingUpdate`, and a `Rollout` document to set the pace",
        ),
        Follower::Controller => (
            "the controller drains and replaces the nodes itself",
            "use `type: rollingUpdate` alone",
        ),
        Follower::Eks => ("EKS replaces the nodes itself", "use `type: managed` alone"),
    };
    if let Some(field) = unused {
        field.warn(format!("is not followed: {instead}"), remedy);
    }
    (max_unavailable, None)
}

fn custom(crd: &Field<'_>) -> Option<CustomStrategy> {
    let template = crd
        .require("spec", "write the object that has the nodes replaced")
        .text();
    let name = crd
        .require(
            "crdName",
            "write the plural of its kind, like `rollingupgrades`",
        )
        .checked(|text| {
            let is_plain = text
                .chars()
                .all(|it| it.is_ascii_alphanumeric() || ".-".contains(it));
            ensure(
                is_plain && !text.starts_with('.'),
                "is not the name of a resource",
                "write one like `rollingupgrades`",
            )
        });
    let path = crd
        .require(
            "statusJSONPath",
            "name its field of status, like `.status.currentStatus`",
        )
        .text();
    let success = crd
        .require(
            "statusSuccessString",
            "write that field's value on success, like `completed`",
        )
        .text();
    let concurrency = crd
        .get("concurrencyPolicy")
        .choice_in_any_case(&CONCURRENCIES);
    let retries = crd.get("maxRetries");
    let max_retries = (retries.text() != Some("-1")).then(|| {
        retries
            .number(0..=Field::MAX_NUMBER)
            .unwrap_or(USUAL_RETRIES)
    });
    Some(CustomStrategy {
        template: template?.to_owned(),
        plural: name?.split('.').next()?.to_lowercase(),
        status_path: path?
            .split('.')
            .filter(|it| !it.is_empty())
            .map(str::to_owned)
            .collect(),
        success: success?.to_owned(),
        failure: crd.get("statusFailureString").text().map(str::to_owned),
        concurrency: concurrency.unwrap_or(Concurrency::Forbid),
        max_retries,
    })
}
