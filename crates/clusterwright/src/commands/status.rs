use clusterwright_lifecycle::{Failure, Input, Settings};

use crate::arguments::Status;
use crate::output;

pub(super) async fn run(Status { secrets, inspect }: &Status) -> Result<(), Failure> {
    let (cluster, sources) = inspect.target.resolve()?;
    let input = (!sources.is_empty()).then(|| Input::load(sources).map_err(Failure::from));
    let mut settings = Settings::default();
    settings.shows_secrets = secrets.show_secrets;
    let connection = inspect.cloud.connect(&cluster, settings).await?;
    let status = connection.session.status(input).await?;
    Ok(output::result(inspect.output.format, &status, || {
        output::status::render(&status)
    })?)
}
