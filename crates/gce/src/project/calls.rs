//! Sending, paging and awaiting the SDK's requests. Its builders share no trait, so these are macros.

use std::time::Duration;

use clusterwright_engine::{Error, Fault, Pace, Result};
use google_cloud_compute_v1::model::Operation;
use google_cloud_compute_v1::model::operation::Status;

use super::error::{self, Absence};
use super::{Gce, leaf, text};

const ATTEMPTS: u32 = 8;
/// A throttled request has done nothing, and rate quotas are refilled each minute.
const THROTTLING_LIMIT: Duration = Duration::from_mins(15);

/// Begins a request about the cluster's project: `request!(gce, networks.get)`.
macro_rules! request {
    ($gce:expr, $client:ident.$method:ident) => {
        ($gce.access.clients().await?.$client.$method()).set_project(&$gce.project)
    };
}

/// Sends a request, and again after an error that may pass.
macro_rules! call {
    ($request:expr) => {{
        let request = Box::new($request);
        let builder = std::any::type_name_of_val(&*request);
        Box::pin($crate::project::resending(
            builder,
            clusterwright_engine::Pace::retrying(),
            move || (*request).clone().send(),
        ))
    }};
}

/// Reads every page of a listing, empty ones included.
macro_rules! every_page {
    ($request:expr) => {{
        let request = $request;
        async move {
            let (mut pages, mut token) = (Vec::new(), None::<String>);
            loop {
                let next = request.clone().set_or_clear_page_token(token);
                let page = $crate::project::call!(next).await?;
                token = page.next_page_token.clone().filter(|it| !it.is_empty());
                pages.push(page);
                if token.is_none() {
                    return clusterwright_engine::Result::<_>::Ok(pages);
                }
            }
        }
    }};
}

/// Collects the items of every page.
macro_rules! every_item {
    ($request:expr) => {
        futures::TryFutureExt::map_ok($crate::project::every_page!($request), |pages| {
            Vec::from_iter(pages.into_iter().flat_map(|it| it.items))
        })
    };
}

/// Collects the items in the region's zones that pass a filter. Zones elsewhere may be down.
macro_rules! in_zones {
    ($gce:expr, $client:ident, $filter:expr) => {
        async {
            let request = $crate::project::request!($gce, $client.aggregated_list);
            let request = request.set_filter($filter);
            let mut items = Vec::new();
            for page in $crate::project::every_page!(request).await? {
                (page.unreachables.iter()).try_for_each(|it| $gce.ensure_elsewhere(it))?;
                for (scope, list) in page.items {
                    // A listing succeeds although zones have failed, and no one code says so.
                    let warning = list.warning.and_then(|it| it.code);
                    if warning.is_some_and(|it| it.name() != Some("NO_RESULTS_ON_PAGE")) {
                        $gce.ensure_elsewhere(&scope)?;
                    }
                    if $gce.has_zone(&scope) {
                        items.extend(list.$client);
                    }
                }
            }
            items.sort_by(|a, b| a.name.cmp(&b.name));
            clusterwright_engine::Result::<_>::Ok(items)
        }
    };
}

/// Sends a write, and waits for its operation. Resends share one request id, and so act once.
macro_rules! operate {
    ($gce:expr, $request:expr) => {{
        let request = $request.set_request_id($crate::project::request_id());
        let builder = std::any::type_name_of_val(&request);
        let sent = $crate::project::call!(request);
        Box::pin(async move { $gce.finish(builder, sent.await?).await })
    }};
}

pub(crate) use {call, every_item, every_page, in_zones, operate, request};

pub(crate) fn request_id() -> String {
    let bytes = fastrand::u128(..).to_le_bytes();
    (uuid::Builder::from_random_bytes(bytes).into_uuid()).to_string()
}

/// `action` is the call's name, or the type of the SDK's builder for it. `pace` is for throttling.
pub(crate) async fn resending<T, F>(action: &str, pace: Pace, send: impl Fn() -> F) -> Result<T>
where
    F: Future<Output = google_cloud_gax::Result<T>>,
{
    let mut attempt = 1;
    loop {
        let error = match send().await {
            Ok(reply) => return Ok(reply),
            Err(error) => error::explain(action, &error),
        };
        match error.fault {
            Fault::Throttled if pace.waited() < THROTTLING_LIMIT => pace.pause().await,
            Fault::OutcomeUnknown if attempt < ATTEMPTS => {
                tokio::time::sleep(Duration::from_millis(125 << attempt)).await;
                attempt += 1;
            }
            _ => return Err(error),
        }
    }
}

impl Gce {
    /// An operation that is done may have failed.
    pub(crate) async fn finish(&self, action: &str, mut operation: Operation) -> Result<()> {
        let pace = Pace::polling();
        while operation.status != Some(Status::Done) {
            pace.pause().await;
            let fresh = self.poll(&operation).await.unless_gone()?;
            operation = fresh.ok_or_else(|| {
                let message = format!("{} has expired unread", text(&operation.name));
                Error::new(Fault::OutcomeUnknown, message)
            })?;
        }
        error::of_operation(action, &operation).map_or(Ok(()), Err)
    }

    async fn poll(&self, operation: &Operation) -> Result<Operation> {
        let name = text(&operation.name);
        if let Some(zone) = &operation.zone {
            let get = request!(self, zone_operations.get).set_zone(leaf(zone));
            call!(get.set_operation(name)).await
        } else if let Some(region) = &operation.region {
            let get = request!(self, region_operations.get).set_region(leaf(region));
            call!(get.set_operation(name)).await
        } else {
            call!(request!(self, global_operations.get).set_operation(name)).await
        }
    }

    /// Whether a zone's name or link is one of the region's.
    pub(crate) fn has_zone(&self, zone: &str) -> bool {
        (leaf(zone).rsplit_once('-')).is_some_and(|(region, _)| region == self.region)
    }

    /// A zone that does not answer is not an empty one.
    pub(crate) fn ensure_elsewhere(&self, unreachable: &str) -> Result<()> {
        if !self.has_zone(unreachable) {
            return Ok(());
        }
        let message = format!("Compute Engine cannot reach {}", leaf(unreachable));
        Err(Error::new(Fault::OutcomeUnknown, message)
            .remedy("Run the command again once the zone answers."))
    }

    /// The outcome of a deletion. What is gone counts as deleted, and waiting does not make
    /// someone else's resource go away.
    pub(crate) fn deleted(&self, outcome: Result<()>) -> Result<()> {
        let Err(error) = outcome.unless_gone() else {
            return Ok(());
        };
        match super::user_in(&error) {
            Some(user) if self.part_of(leaf(user)).is_none() => Err(Error::invalid(format!(
                "it is in use by {user}, which Clusterwright did not create"
            ))
            .remedy("Delete or move that, and run the command again.")),
            _ => Err(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use clusterwright_engine::Pace;
    use google_cloud_gax::error::Error as SdkError;
    use google_cloud_gax::error::rpc::Status;
    use tokio::time::Instant;

    use super::{Duration, resending};

    #[tokio::test(start_paused = true)]
    async fn a_rate_quota_is_waited_out() {
        let refilled = Instant::now() + Duration::from_mins(1);
        let send = move || async move {
            if Instant::now() >= refilled {
                return Ok(());
            }
            let status = Status::default().set_message("Quota exceeded for quota metric 'Queries'");
            Err(SdkError::service_with_http_metadata(
                status,
                Some(403),
                None,
            ))
        };
        resending("regions.get", Pace::retrying(), send)
            .await
            .unwrap();
    }
}
