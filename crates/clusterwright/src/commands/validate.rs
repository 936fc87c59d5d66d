use clusterwright_lifecycle::{Failure, Input};
use clusterwright_platform::Files;
use clusterwright_spec::AnySpec;
use serde_json::json;

use crate::arguments::Validate;
use crate::connection::fragment_of;
use crate::output::{self, count};

pub(super) async fn run(arguments: &Validate) -> Result<(), Failure> {
    let sources = arguments.files.read()?;
    if let Some(platform) = clusterwright_spec::load_lone_platform(&sources)? {
        Files::check(&platform).await?;
        let result = json!({"cluster": null, "region": null, "warnings": []});
        return Ok(output::result(arguments.output.format, &result, || {
            format!(
                "Valid, as far as can be told without a cluster: a platform of {}.",
                count(platform.steps.len(), "step")
            )
        })?);
    }
    if let Some(name) = fragment_of(&sources)? {
        let result = json!({"cluster": name, "region": null, "warnings": clusterwright_spec::check_fragment(&sources)});
        return Ok(output::result(arguments.output.format, &result, || {
            format!("Valid, as far as can be told without the ClusterConfig of cluster {name}.")
        })?);
    }
    let spec = Input::load(sources)?.spec;
    output::failure::warn_of(spec.warnings());
    if let Some(platform) = spec.platform() {
        Files::check(platform).await?;
    }
    let (name, region) = (spec.name(), spec.region());
    let result = json!({"cluster": name, "region": region, "warnings": spec.warnings()});
    Ok(output::result(arguments.output.format, &result, || {
        let groups = match &spec {
            AnySpec::Eks(it) => count(it.cluster.node_groups.len(), "node group"),
            AnySpec::Kubeadm(it) => count(it.cluster.pools.len(), "pool"),
        };
        let steps = spec
            .platform()
            .map(|it| format!(" and a platform of {}", count(it.steps.len(), "step")));
        format!(
            "Valid: cluster {name} in {region}, with {groups}{}.",
            steps.unwrap_or_default()
        )
    })?)
}
