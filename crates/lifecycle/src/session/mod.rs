//! The use cases, for a cluster of any sort.

mod eks;

use clusterwright_aws::{self as aws, Aws};
use clusterwright_engine::{Error, Key, Result, Revision, RevisionDetail};
use clusterwright_gce::{self as gce, Gce};
use clusterwright_k8s::{Endpoint, Route};
use clusterwright_kubeadm::{
    CONTROL_PLANE, Cloud, Context, Credential, SelfManaged, Snapshot, version_in_snapshot,
};
use clusterwright_platform::Archive;
use clusterwright_spec::{AnySpec, Hosting, Source};

use crate::provider::{Kubeadm, Place, Provider};
use crate::steward::Steward;
use crate::{
    Approval, Failure, Input, Kept, LeaseStatus, Pause, PlanDocument, Review, SavedPlan, Settings,
    Status,
};

/// Where a cluster is, and the way there.
#[non_exhaustive]
pub enum Location {
    /// In EKS.
    Eks(aws::Access),
    /// On EC2, self-managed.
    Ec2(aws::Access),
    /// In AWS, which is asked what sort it is.
    Aws(aws::Access),
    /// On Compute Engine.
    Gce {
        /// The way to Google Cloud.
        access: gce::Access,
        /// The project's id.
        project: String,
        /// The region.
        region: String,
        /// The way to the Kubernetes API.
        route: Route,
    },
}

/// One caller's dealings with one cluster.
pub struct Session(Sort);

enum Sort {
    Eks(Box<Steward<Aws>>),
    Ec2(Box<Steward<Kubeadm<Aws>>>),
    Gce(Box<Steward<Kubeadm<Gce>>>),
}

/// Evaluates `$body` with the steward, whichever type that has.
macro_rules! with {
    ($sort:expr, $steward:ident => $body:expr) => {
        match $sort {
            Sort::Eks($steward) => $body,
            Sort::Ec2($steward) => $body,
            Sort::Gce($steward) => $body,
        }
    };
}

impl Session {
    /// Like [`Self::open_at`], for an EKS cluster.
    pub async fn open(access: aws::Access, cluster: &str, settings: Settings) -> Result<Self> {
        Self::open_at(Location::Eks(access), cluster, settings).await
    }

    /// Checks the credentials and the account.
    pub async fn open_at(location: Location, cluster: &str, settings: Settings) -> Result<Self> {
        let (access, is_self_managed) = match location {
            Location::Eks(access) => (access, Some(false)),
            Location::Ec2(access) => (access, Some(true)),
            Location::Aws(access) => (access, None),
            Location::Gce {
                access,
                project,
                region,
                route,
            } => {
                settings.ensure_account(&project)?;
                let gce = Box::pin(Gce::connect(access, &project, &region, cluster)).await?;
                return Ok(Self(Sort::Gce(self_managed(
                    &gce,
                    |_| false,
                    route,
                    settings,
                )?)));
            }
        };
        let route = access.route().clone();
        let aws = Box::pin(Aws::connect(access, cluster))
            .await?
            .with_home(settings.home.clone());
        settings.ensure_account(aws.account())?;
        let is_self_managed = match is_self_managed {
            Some(answer) => answer,
            None => Box::pin(is_self_managed_in(&aws, &settings)).await,
        };
        if is_self_managed {
            return Ok(Self(Sort::Ec2(self_managed(
                &aws,
                aws::holds_eks,
                route,
                settings,
            )?)));
        }
        if settings.wishes.temporary_access.is_some() {
            return Err(Error::invalid("--temporary-access is for self-managed clusters")
                .remedy("Add your address to `vpc.publicAccessCIDRs`, which can be applied from anywhere."));
        }
        let provider =
            Aws::with_wishes(aws.with_budgets(settings.budgets), settings.wishes.clone());
        Ok(Self(Sort::Eks(Box::new(Steward { provider, settings }))))
    }

    fn place(&self) -> Place<'_> {
        with!(&self.0, it => it.provider.place())
    }

    /// The identity that makes the calls: an ARN, or an e-mail address.
    pub fn caller(&self) -> &str {
        self.place().caller
    }

    /// The cluster's name.
    pub fn cluster(&self) -> &str {
        self.place().cluster
    }

    /// The cluster's region.
    pub fn region(&self) -> &str {
        self.place().region
    }

    /// What runs the cluster.
    pub fn hosting(&self) -> Hosting {
        match &self.0 {
            Sort::Eks(_) => Hosting::Eks,
            Sort::Ec2(_) => Hosting::Ec2,
            Sort::Gce(_) => Hosting::Gce {
                project: self.place().account.to_owned(),
            },
        }
    }

    /// The key of the control plane.
    pub fn cluster_key(&self) -> Key {
        with!(&self.0, it => it.provider.cluster_key())
    }

    /// Has later plans replace the nodes of these groups, although nothing has changed. Returns the
    /// keys of those that the files have.
    pub fn rotate(&mut self, input: &Input, groups: &[String]) -> Vec<Key> {
        with!(&mut self.0, it => it.rotate(input, groups))
    }

    /// Where the cluster's API serves, once it does.
    pub async fn endpoint(&self) -> Result<Option<Endpoint>> {
        with!(&self.0, it => Provider::endpoint(&it.provider).await)
    }

    /// The URL of the store that holds a self-managed cluster's keys.
    pub async fn key_store(&self) -> Result<Option<String>> {
        match &self.0 {
            Sort::Eks(_) => Ok(None),
            Sort::Ec2(it) => Box::pin(it.provider.cluster.store()).await.map(Some),
            Sort::Gce(it) => Box::pin(it.provider.cluster.store()).await.map(Some),
        }
    }

    /// A short-lived certificate for a self-managed cluster's API. EKS takes tokens instead.
    pub async fn credential(&self) -> Result<Option<Credential>> {
        match &self.0 {
            Sort::Eks(_) => Ok(None),
            Sort::Ec2(it) => Box::pin(it.provider.cluster.credential()).await.map(Some),
            Sort::Gce(it) => Box::pin(it.provider.cluster.credential()).await.map(Some),
        }
    }

    /// The error for a command that needs the cluster and does not find it.
    pub fn no_cluster(&self) -> Error {
        with!(&self.0, it => it.no_cluster())
    }

    /// Reads files that describe only a part of a cluster, such as one `InstanceGroup`. The rest is
    /// taken as it was last applied.
    pub async fn complete_fragment(&self, sources: Vec<Source>) -> Result<Input, Failure> {
        with!(&self.0, it => Box::pin(it.complete_fragment(sources)).await)
    }

    /// Works out the changes that would make the cluster match the files. With `only`, it is
    /// limited to those resources, where a node group brings its role and its template.
    pub async fn plan(&self, input: &Input, only: &[Key]) -> Result<Review, Failure> {
        with!(&self.0, it => Box::pin(it.plan(input, only)).await)
    }

    /// Plans what is left of a saved plan, and fails if that is no longer valid.
    pub async fn review_saved(&self, input: &Input, saved: &SavedPlan) -> Result<Review, Failure> {
        with!(&self.0, it => Box::pin(it.review_saved(input, saved)).await)
    }

    /// Plans again under the lease, makes the changes, and waits for new nodes to be Ready.
    /// Returns the plan that was carried out, with the revision that it became.
    pub async fn apply(
        &self,
        input: &Input,
        review: &Review,
        approval: Approval<'_>,
    ) -> Result<PlanDocument, Failure> {
        with!(&self.0, it => Box::pin(it.apply(input, review, approval)).await)
    }

    /// Works out what `pause` would stop.
    pub async fn plan_pause(&self) -> Result<Review, Failure> {
        with!(&self.0, it => Box::pin(it.plan_pause()).await)
    }

    /// Stops the autoscalers, saves each group's sizes, and gives up the machines.
    pub async fn pause(&self, review: &Review) -> Result<Pause, Failure> {
        with!(&self.0, it => Box::pin(it.pause(review)).await)
    }

    /// Works out what `resume` would bring back.
    pub async fn plan_resume(&self) -> Result<Review, Failure> {
        with!(&self.0, it => Box::pin(it.plan_resume()).await)
    }

    /// Restores the saved sizes, and waits for the platform.
    pub async fn resume(&self, review: &Review) -> Result<PlanDocument, Failure> {
        with!(&self.0, it => Box::pin(it.resume(review)).await)
    }

    /// A self-managed cluster's snapshots of etcd, the newest first.
    pub async fn snapshots(&self) -> Result<Vec<Snapshot>> {
        match &self.0 {
            Sort::Eks(_) => Err(no_snapshots()),
            Sort::Ec2(it) => Box::pin(it.provider.cluster.snapshots()).await,
            Sort::Gce(it) => Box::pin(it.provider.cluster.snapshots()).await,
        }
    }

    /// Has later plans start etcd again from a snapshot, at its version if an upgrade took it. Every
    /// node is replaced, since the snapshot knows other ones.
    pub fn restore(&mut self, input: &Input, snapshot: &str) -> Result<()> {
        let AnySpec::Kubeadm(spec) = &input.spec else {
            return Err(no_snapshots());
        };
        let pools = spec.cluster.pools.iter().map(|it| it.name.clone());
        let groups = Vec::from_iter(pools.chain([CONTROL_PLANE.to_owned()]));
        with!(&mut self.0, it => {
            it.settings.wishes.restore = Some(snapshot.to_owned());
            it.settings.wishes.upgrade_to = version_in_snapshot(snapshot);
            it.rotate(input, &groups);
        });
        Ok(())
    }

    /// Works out what `destroy` would delete.
    pub async fn plan_destroy(&self) -> Result<Review, Failure> {
        with!(&self.0, it => Box::pin(it.plan_destroy()).await)
    }

    /// Deletes the reviewed cluster, then what it left behind, and last its record. Succeeds only
    /// when a fresh look finds nothing.
    pub async fn destroy(&self, review: &Review) -> Result<Vec<Kept>, Failure> {
        with!(&self.0, it => Box::pin(it.destroy(review)).await)
    }

    /// Judges the cluster's health, and its drift from `input` or else from the last applied files.
    pub async fn status(&self, input: Option<Result<Input, Failure>>) -> Result<Status, Failure> {
        with!(&self.0, it => Box::pin(it.status(input)).await)
    }

    /// The files that were last applied.
    pub async fn recorded_input(&self) -> Result<Input, Failure> {
        with!(&self.0, it => Box::pin(it.recorded_input()).await)
    }

    /// Every run that has written to the cluster, oldest first.
    pub async fn history(&self) -> Result<Vec<Revision>> {
        with!(&self.0, it => Box::pin(it.history()).await)
    }

    /// One revision, with its files and its changes.
    pub async fn revision(&self, number: u64) -> Result<(Revision, RevisionDetail)> {
        with!(&self.0, it => Box::pin(it.revision(number)).await)
    }

    /// The platform's manifests as a revision applied them, unless they were those of the one before.
    pub async fn manifests(&self, revision: &Revision) -> Result<Option<Archive>> {
        with!(&self.0, it => Box::pin(it.manifests(revision)).await)
    }

    /// The leases in the record.
    pub async fn leases(&self) -> Result<Vec<LeaseStatus>> {
        with!(&self.0, it => Box::pin(it.leases()).await)
    }

    /// Removes these leases, and none that was taken since they were read.
    pub async fn unlock(&self, leases: &[LeaseStatus]) -> Result<()> {
        with!(&self.0, it => Box::pin(it.unlock(leases)).await)
    }
}

fn no_snapshots() -> Error {
    Error::invalid("EKS keeps its own etcd, and has no snapshots to restore")
        .remedy("`clusterwright upgrade --to` takes it back one minor version, within 7 days of an upgrade.")
}

fn self_managed<C: Cloud>(
    cloud: &C,
    holds_eks: fn(&clusterwright_engine::Inventory<C>) -> bool,
    route: Route,
    settings: Settings,
) -> Result<Box<Steward<Kubeadm<C>>>> {
    let mut context = Context::default();
    (context.wishes, context.budgets) = (settings.wishes.clone(), settings.budgets);
    (context.clock, context.route) = (settings.clock, route);
    let cluster = SelfManaged::new(
        cloud,
        context,
        settings.store.as_ref().map(ToString::to_string),
    )?;
    let provider = Kubeadm { cluster, holds_eks };
    Ok(Box::new(Steward { provider, settings }))
}

/// Its keys outlast its resources. A read that fails here fails again, and is reported then.
async fn is_self_managed_in(aws: &Aws, settings: &Settings) -> bool {
    let store = settings.store.as_ref().map(ToString::to_string);
    let has_keys = async {
        SelfManaged::new(aws, Context::default(), store)?
            .has_keys()
            .await
    };
    let (has_resources, has_keys) = futures::join!(aws.is_self_managed(), has_keys);
    has_resources == Ok(true) || has_keys == Ok(true)
}
