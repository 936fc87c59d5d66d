use clusterwright_lifecycle::{Failure, Input, Settings};

use crate::arguments::Inspect;
use crate::output;

pub(super) async fn run(arguments: &Inspect) -> Result<(), Failure> {
    let (cluster, sources) = arguments.target.resolve()?;
    let input = (!sources.is_empty()).then(|| Input::load(sources).map_err(Failure::from));
    let connection = arguments
        .cloud
        .connect(&cluster, Settings::default())
        .await?;
    let status = connection.session.status(input).await?;
    Ok(output::result(arguments.output.format, &status, || {
        output::status::render(&status)
    })?)
}
