use clusterwright_lifecycle::Failure;
use serde_json::json;

use crate::arguments::Validate;
use crate::output::{self, count};

pub(super) fn run(arguments: &Validate) -> Result<(), Failure> {
    let spec = arguments.files.load()?.spec;
    let (name, region) = (&spec.cluster.name, &spec.cluster.region);
    let result = json!({"cluster": name, "region": region, "warnings": spec.warnings});
    Ok(output::result(arguments.output.format, &result, || {
        let groups = count(spec.cluster.node_groups.len(), "node group");
        format!("Valid: cluster {name} in {region}, with {groups}.")
    })?)
}
