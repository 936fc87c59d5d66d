//! The use cases that only an EKS cluster has: those for coming from other tools.

use clusterwright_aws::{Aws, Listing};
use clusterwright_engine::{Error, Result};
use clusterwright_spec::KubernetesVersion;
use serde_json::Value;

use super::{Session, Sort};
use crate::pins::{Pin, Upgrading};
use crate::provider::Provider;
use crate::steward::Steward;
use crate::{Edit, Export, Failure, Input, PlanDocument, Prospect, Review};

impl Session {
    fn eks(&self) -> Result<&Steward<Aws>> {
        match &self.0 {
            Sort::Eks(steward) => Ok(steward),
            _ => Err(self.is_not_eks()),
        }
    }

    fn is_not_eks(&self) -> Error {
        Error::invalid(format!(
            "{} is a self-managed cluster, and this is for EKS",
            self.place()
        ))
        .remedy("`clusterwright history --revision N` shows the files that it was made from.")
    }

    /// Writes the live cluster down, whoever made it.
    pub async fn export(&self) -> Result<Export, Failure> {
        Box::pin(self.eks()?.export()).await
    }

    /// Works out which of the cluster's resources the files describe, and what would follow from owning them.
    pub async fn plan_adoption(&self, input: &Input) -> Result<(Review, Prospect), Failure> {
        Box::pin(self.eks()?.plan_adoption(input)).await
    }

    /// Tags the reviewed resources as ours, and records the files.
    pub async fn adopt(&self, input: &Input, review: &Review) -> Result<PlanDocument, Failure> {
        Box::pin(self.eks()?.adopt(input, review)).await
    }

    /// Works out which resources have our tags.
    pub async fn plan_release(&self) -> Result<Review, Failure> {
        Box::pin(self.eks()?.plan_release()).await
    }

    /// Takes those tags off, and deletes the record.
    pub async fn release(&self, review: &Review) -> Result<(), Failure> {
        Box::pin(self.eks()?.hand_back(review)).await
    }

    /// Reads the recorded `ClusterConfig`, for a command to change.
    pub async fn begin_edit(&self) -> Result<Edit, Failure> {
        Box::pin(self.eks()?.begin_edit()).await
    }

    /// Works out what the edit changes, and gives the edited files to [`Self::apply`] it with. It fails
    /// with `Fault::Locked` if another run has come between, and the edit can then be begun again.
    pub async fn plan_edit(&mut self, edit: &Edit) -> Result<(Input, Review), Failure> {
        match &mut self.0 {
            Sort::Eks(steward) => Box::pin(steward.plan_edit(edit)).await,
            _ => Err(self.is_not_eks().into()),
        }
    }

    /// Has later plans move the cluster to this version, or else to the next that EKS offers. Returns it.
    pub async fn upgrade(
        &mut self,
        version: Option<KubernetesVersion>,
    ) -> Result<KubernetesVersion> {
        let steward = self.eks()?;
        let (next, (_, record)) =
            futures::try_join!(steward.provider.next_version(), Box::pin(steward.record()))?;
        // One that is unfinished is not to be overtaken.
        let unfinished = Upgrading::read(record.as_ref())?.map(|it| it.to);
        let version = version
            .or(unfinished)
            .or(next)
            .ok_or_else(|| self.no_cluster())?;
        if let Sort::Eks(steward) = &mut self.0 {
            steward.settings.wishes.upgrade_to = Some(version);
            steward.provider =
                Provider::with_wishes(&steward.provider, steward.settings.wishes.clone());
        }
        Ok(version)
    }

    /// What `eksctl get` would print.
    pub async fn list(&self, listing: Listing) -> Result<Vec<Value>> {
        Box::pin(self.eks()?.provider.list(listing))
            .await?
            .ok_or_else(|| self.no_cluster())
    }
}
