//! The API server's count of requests for APIs that a later version removes.

use clusterwright_engine::Result;

use crate::Kubernetes;
use crate::error::explain;

const METRIC: &str = "apiserver_requested_deprecated_apis{";

/// An API that some client has asked for since the server started.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct RemovedApi {
    /// Such as `flowschemas.flowcontrol.apiserver.k8s.io/v1beta3`.
    pub name: String,
    /// The first version of Kubernetes without it, such as `1.32`.
    pub removed_in: String,
}

impl Kubernetes {
    /// Where there are several servers, it is the word of the one that answers.
    pub async fn removed_apis_in_use(&self) -> Result<Vec<RemovedApi>> {
        let request = http::Request::get("/metrics")
            .body(Vec::new())
            .expect("the request is valid");
        let metrics = self.client.request_text(request).await;
        let metrics = metrics.map_err(|error| explain("show its metrics", error))?;
        let apis = std::collections::BTreeSet::from_iter(metrics.lines().filter_map(parse));
        Ok(apis.into_iter().collect())
    }
}

fn parse(line: &str) -> Option<RemovedApi> {
    let (labels, _) = line.strip_prefix(METRIC)?.split_once('}')?;
    let label = |name: &str| {
        let mut pairs = labels.split(',').filter_map(|it| it.split_once('='));
        let value = pairs.find(|(key, _)| *key == name)?.1.trim_matches('"');
        (!value.is_empty()).then_some(value)
    };
    let group = label("group")
        .map(|it| format!(".{it}"))
        .unwrap_or_default();
    Some(RemovedApi {
        name: format!("{}{group}/{}", label("resource")?, label("version")?),
        removed_in: label("removed_release")?.to_owned(),
    })
}
