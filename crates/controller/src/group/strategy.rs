//! The `crd` strategy: submitting an object that has another controller replace the nodes.

use std::time::Duration;

use clusterwright_aws::{GroupDocument, GroupStanding};
use clusterwright_engine::{Error, Fault};
use clusterwright_k8s::{Collection, ServedKind};
use clusterwright_spec::{Concurrency, CustomStrategy};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::Commons;
use super::report::Reporter;
use super::template::{SCOPE, render};
use crate::status::{Reason, Setback, State};

const POLL: Duration = Duration::from_secs(5);

/// What to do next.
#[derive(Debug, PartialEq)]
enum Move<'a> {
    Submit,
    Await(&'a Value),
    /// Deletes an earlier object.
    Supersede(&'a Value),
    /// Deletes the object, which has not done its job for this reason, to submit it again.
    Retry(&'a Value, String),
    Done,
}

/// Returns once the object has succeeded. The caller then looks at the nodes again.
pub(super) async fn follow(
    commons: &Commons,
    strategy: &CustomStrategy,
    document: &GroupDocument,
    group: &GroupStanding,
    reporter: &mut Reporter,
) -> Result<(), Setback> {
    reporter.status.describe(group);
    let object = render(&strategy.template, document, &reporter.status, group).map_err(|why| {
        Setback::new(
            Reason::InvalidSpec,
            format!("`spec.strategy.crd.spec` {why}"),
        )
    })?;
    let (name, namespace) = (
        text(&object, "/metadata/name"),
        text(&object, "/metadata/namespace"),
    );
    let status = &mut reporter.status;
    if status
        .strategy_resource_name
        .replace(name.to_owned())
        .as_deref()
        != Some(name)
    {
        status.strategy_retry_count = None;
    }
    status.strategy_resource_namespace = Some(namespace.to_owned());
    let kind = ServedKind {
        plural: strategy.plural.clone(),
        ..ServedKind::built_in(text(&object, "/apiVersion"), text(&object, "/kind"))
    };
    let objects = commons.kubernetes.collection(&kind, Some(namespace));
    let (started, mut was_seen_at_work) = (Instant::now(), false);
    loop {
        let listed = list(&objects, &kind).await?;
        let title =
            |it: &Value| format!("{} {namespace}/{}", kind.kind, text(it, "/metadata/name"));
        let message = match decide(strategy, &object, &listed, was_seen_at_work)? {
            Move::Done => return Ok(()),
            Move::Submit => {
                objects.create(&object).await?;
                was_seen_at_work = true;
                format!("waiting for {}", title(&object))
            }
            Move::Await(other) => {
                was_seen_at_work |= text(other, "/metadata/name") == name;
                format!("waiting for {}", title(other))
            }
            Move::Supersede(other) => {
                objects.delete(other).await?;
                format!("replacing {}", title(other))
            }
            Move::Retry(failed, why) => {
                let retries = reporter.status.strategy_retry_count.unwrap_or(0).max(0);
                if strategy
                    .max_retries
                    .is_some_and(|most| retries >= most.into())
                {
                    let message = format!(
                        "{} {why}, after {retries} retries. Delete it to have it submitted again.",
                        title(failed)
                    );
                    return Err(Setback::new(Reason::UpgradeFailed, message));
                }
                objects.delete(failed).await?;
                reporter.status.strategy_retry_count = Some(retries + 1);
                format!("{} {why}, and is submitted again", title(failed))
            }
        };
        if started.elapsed() >= commons.options.timeout {
            return Err(Setback::new(
                Reason::UpgradeFailed,
                format!("the attempt's time ran out while {message}"),
            ));
        }
        reporter
            .working(group, State::InitUpgrade, Reason::ReplacingNodes, &message)
            .await;
        sleep(POLL).await;
    }
}

async fn list(objects: &Collection, kind: &ServedKind) -> Result<Vec<Value>, Setback> {
    let remedy = match objects.list("").await {
        Ok(listed) => return Ok(listed),
        Err(Error { fault: Fault::NotVisible, .. }) => "are not defined in the cluster. Install their controller, or correct `spec.strategy.crd.crdName`".to_owned(),
        Err(Error { fault: Fault::Unreachable, message, .. }) => format!("cannot be listed: {message}. Check the chart's `rbac.strategies`"),
        Err(error) => return Err(error.into()),
    };
    Err(Setback::new(
        Reason::UpgradeFailed,
        format!("{} of {} {remedy}.", kind.plural, kind.api_version),
    ))
}

/// An object that had succeeded before this look at the nodes has left them outdated.
fn decide<'a>(
    strategy: &CustomStrategy,
    wanted: &Value,
    listed: &'a [Value],
    was_seen_at_work: bool,
) -> Result<Move<'a>, Setback> {
    let is_same = |field: &str, it: &Value| it["metadata"][field] == wanted["metadata"][field];
    let is_groups = |it: &Value| {
        it["metadata"]["annotations"][SCOPE] == wanted["metadata"]["annotations"][SCOPE]
    };
    let is_going = |it: &Value| !it["metadata"]["deletionTimestamp"].is_null();
    let outcome = |it: &'a Value| {
        strategy
            .status_path
            .iter()
            .fold(it, |value, key| &value[key])
            .as_str()
            .unwrap_or_default()
    };
    let has_succeeded = |it| outcome(it).eq_ignore_ascii_case(&strategy.success);
    let has_failed = |it| {
        strategy
            .failure
            .as_ref()
            .is_some_and(|word| outcome(it).eq_ignore_ascii_case(word))
    };
    let mut at_work = listed
        .iter()
        .filter(|it| is_groups(it) && !has_succeeded(it) && !has_failed(it));
    Ok(
        match (
            listed.iter().find(|it| is_same("name", it)),
            at_work.next(),
            strategy.concurrency,
        ) {
            (Some(own), ..) if !is_groups(own) => {
                let message = format!(
                    "{} exists, and is not this group's. Give the strategy's object another name.",
                    text(own, "/metadata/name")
                );
                return Err(Setback::new(Reason::UpgradeFailed, message));
            }
            (Some(own), ..) if is_going(own) => Move::Await(own),
            (Some(own), ..) if has_succeeded(own) && was_seen_at_work => Move::Done,
            (Some(own), ..) if has_succeeded(own) => {
                Move::Retry(own, "has left outdated nodes".to_owned())
            }
            (Some(own), ..) if has_failed(own) => {
                Move::Retry(own, format!("has ended in `{}`", outcome(own)))
            }
            (Some(own), ..) => Move::Await(own),
            (None, None, _) | (None, _, Concurrency::Allow) => Move::Submit,
            (None, Some(other), Concurrency::Replace) if !is_going(other) => Move::Supersede(other),
            (None, Some(other), _) => Move::Await(other),
        },
    )
}

fn text<'a>(object: &'a Value, pointer: &str) -> &'a str {
    object
        .pointer(pointer)
        .and_then(Value::as_str)
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn object(name: &str, scope: &str, status: &str) -> Value {
        json!({"metadata": {"name": name, "annotations": {SCOPE: scope}}, "status": {"now": status}})
    }

    #[test]
    fn an_earlier_object_is_awaited_joined_or_replaced_and_another_groups_is_left_alone() {
        let wanted = object("new", "ours", "");
        let listed = [
            object("done", "ours", "OK"),
            object("theirs", "other", ""),
            object("old", "ours", "running"),
        ];
        let cases = [
            (Concurrency::Forbid, Move::Await(&listed[2])),
            (Concurrency::Allow, Move::Submit),
            (Concurrency::Replace, Move::Supersede(&listed[2])),
        ];
        for (concurrency, expected) in cases {
            let strategy = CustomStrategy {
                template: String::new(),
                plural: String::new(),
                status_path: vec!["status".to_owned(), "now".to_owned()],
                success: "ok".to_owned(),
                failure: None,
                concurrency,
                max_retries: None,
            };
            assert_eq!(decide(&strategy, &wanted, &listed, false), Ok(expected));
            assert_eq!(
                decide(&strategy, &wanted, &listed[..2], false),
                Ok(Move::Submit)
            );
            assert!(decide(&strategy, &object("theirs", "ours", ""), &listed, false).is_err());
        }
    }
}
