use clusterwright_lifecycle::Failure;

use crate::arguments::Inspect;
use crate::output::{self, count};

pub(super) async fn run(arguments: &Inspect) -> Result<(), Failure> {
    let export = arguments.session().await?.export().await?;
    output::result(arguments.output.format, &export, || {
        export.text.trim_end().to_owned()
    })?;
    if !export.gaps.is_empty() {
        output::say(&format!(
            "The file starts with {} on what it does not express.",
            count(export.gaps.len(), "note")
        ));
    }
    if export.needs_adoption {
        output::say("Save it, and take the cluster over with `clusterwright adopt -f FILE`.");
    }
    Ok(())
}
