//! Exporting, adopting and releasing. A cluster as eksctl leaves one is in `end_to_end::migration`.

mod adoption;
mod edits;
mod foreign;

use clusterwright_lifecycle::{Failure, PlanDocument};
use serde_json::Value;

use super::world::{Run, input};
use super::yaml::yaml;

impl Run {
    /// The exported file, and what it does not express.
    pub async fn export(&self, cluster: &str) -> Result<(Value, Vec<String>), Failure> {
        let export = self.session(cluster).await?.export().await?;
        Ok((yaml(&export.text), export.gaps))
    }

    async fn adopt(&self, file: &Value) -> Result<PlanDocument, Failure> {
        let (session, input) = (self.session("demo").await?, input(file));
        session
            .adopt(&input, &session.plan_adoption(&input).await?.0)
            .await
    }

    async fn release(&self) -> Result<(), Failure> {
        let session = self.session("demo").await?;
        session.release(&session.plan_release().await?).await
    }
}
