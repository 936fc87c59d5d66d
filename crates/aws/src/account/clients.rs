//! The clients that every kind is given.

use std::path::PathBuf;
use std::sync::Arc;

use aws_sdk_sts::config::retry::{RetryPartition, TokenBucket};
use clusterwright_engine::{Error, Fault, Result};
use clusterwright_k8s::{Budgets, Endpoint, Kubernetes};
use clusterwright_kubeadm::Context;
use tokio::sync::OnceCell;

use super::throttling::Patience;
use super::token::Signer;
use super::{Access, Explain, Interest, Memo, Partition, Purview, required};
use crate::cluster::Register;
use crate::eks::Cluster;
use crate::leftovers::Sweep;
use crate::nodes::{Campaign, Wishes};

/// The SDK's configuration cannot carry an interceptor, and its builders share no trait.
macro_rules! client {
    ($service:ident, $access:expr, $config:expr) => {
        client!($service, $access, $config, Patience::USUAL)
    };
    ($service:ident, $access:expr, $config:expr, $patience:expr) => {{
        let builder = $service::config::Builder::from(&$config);
        let builder = builder
            .interceptor($access.meter.clone())
            .interceptor($patience);
        $service::Client::from_conf(builder.retry_partition(without_quota()).build())
    }};
}

/// The SDK's quota of a hundred resends would fail a large cluster's run at its first throttling.
fn without_quota() -> RetryPartition {
    let partition = RetryPartition::custom("clusterwright");
    partition.token_bucket(TokenBucket::unlimited()).build()
}

/// One cluster's view of an AWS account.
#[derive(Clone)]
pub struct Aws {
    pub(crate) cluster: String,
    pub(crate) region: String,
    pub(crate) partition: Partition,
    pub(crate) budgets: Budgets,
    pub(crate) wishes: Wishes,
    /// Whether the whole cluster is going, so that no workload is worth waiting for.
    pub(crate) destroying: bool,
    /// Whether kubeadm runs the cluster, and not EKS. Only then does `context` count.
    pub(crate) runs_kubeadm: bool,
    pub(crate) context: Context,
    pub(crate) sweep: Option<Sweep>,
    pub(crate) campaign: Arc<Campaign>,
    pub(crate) interest: Arc<Interest>,
    /// While kinds are being listed, the cluster as it was read for all of them.
    pub(crate) sighting: Option<Arc<OnceCell<Option<Cluster>>>>,
    /// Whether roles are listed without their inline policies, which the record then names.
    pub(crate) defers_inline_policies: bool,
    /// Present if the caller is the controller.
    pub(crate) purview: Option<Arc<Purview>>,
    /// While present, roles and instance profiles are listed by these names and not by their path.
    pub(crate) register: Option<Arc<Register>>,
    /// For what the account has, while groups are compared with one observation.
    pub(crate) memo: Memo,
    /// For what never changes, such as what an instance type is like.
    pub(crate) lasting_memo: Memo,
    /// What `~` stands for in the path of an SSH key.
    pub(crate) home: Option<PathBuf>,
    pub(crate) autoscaling: aws_sdk_autoscaling::Client,
    pub(crate) ec2: aws_sdk_ec2::Client,
    pub(crate) eks: aws_sdk_eks::Client,
    pub(crate) iam: aws_sdk_iam::Client,
    pub(super) access: Access,
    account: String,
    caller: String,
    signer: Arc<Signer>,
}

impl Aws {
    /// Finds out whose credentials these are. Nothing about the cluster is read yet.
    pub async fn connect(access: Access, cluster: &str) -> Result<Self> {
        let signer = Signer::new(&access, cluster)?;
        // Few attempts, so that a wrong endpoint is reported promptly.
        let sts = client!(aws_sdk_sts, access, access.with_attempts(3));
        let identity = sts.get_caller_identity().send().await.explain()?;
        Ok(Self {
            cluster: cluster.to_owned(),
            region: signer.region.clone(),
            partition: Partition::of(&signer.region),
            budgets: Budgets::Respect,
            wishes: Wishes::default(),
            destroying: false,
            runs_kubeadm: false,
            context: Context::default(),
            sweep: None,
            campaign: Arc::default(),
            interest: Arc::default(),
            sighting: None,
            defers_inline_policies: false,
            purview: None,
            register: None,
            memo: Memo::default(),
            lasting_memo: Memo::new(),
            home: None,
            autoscaling: client!(aws_sdk_autoscaling, access, access.config),
            ec2: client!(aws_sdk_ec2, access, access.config),
            eks: client!(aws_sdk_eks, access, access.config),
            iam: client!(aws_sdk_iam, access, access.config),
            access,
            account: required(identity.account, "the account")?,
            caller: required(identity.arn, "the caller")?,
            signer: Arc::new(signer),
        })
    }

    /// The same account, and another of its clusters.
    pub(crate) fn for_cluster(&self, cluster: &str) -> Result<Self> {
        let signer = Arc::new(Signer::new(&self.access, cluster)?);
        Ok(Self {
            cluster: cluster.to_owned(),
            signer,
            ..self.clone()
        })
    }

    /// Sets how drains treat disruption budgets.
    #[must_use]
    pub fn with_budgets(self, budgets: Budgets) -> Self {
        Self { budgets, ..self }
    }

    /// Sets what is asked of node groups beyond the files.
    #[must_use]
    pub fn with_wishes(self, wishes: Wishes) -> Self {
        Self { wishes, ..self }
    }

    /// Sets what `~` stands for in the path of an SSH key.
    #[must_use]
    pub fn with_home(self, home: Option<PathBuf>) -> Self {
        Self { home, ..self }
    }

    /// The account's id.
    pub fn account(&self) -> &str {
        &self.account
    }

    /// The ARN of the identity that makes the calls.
    pub fn caller(&self) -> &str {
        &self.caller
    }

    /// The cluster's region.
    pub fn region(&self) -> &str {
        &self.region
    }

    /// The cluster's name.
    pub fn cluster(&self) -> &str {
        &self.cluster
    }

    /// For calls that would act twice if sent twice. The engine looks before it tries them again.
    pub(crate) fn ec2_without_resending(&self) -> aws_sdk_ec2::Client {
        client!(aws_sdk_ec2, self.access, self.access.with_attempts(1))
    }

    /// Like [`Aws::ec2_without_resending`].
    pub(crate) fn autoscaling_without_resending(&self) -> aws_sdk_autoscaling::Client {
        client!(
            aws_sdk_autoscaling,
            self.access,
            self.access.with_attempts(1)
        )
    }

    /// Made on demand, since most runs do not need it.
    pub(crate) fn elb(&self) -> aws_sdk_elasticloadbalancing::Client {
        client!(
            aws_sdk_elasticloadbalancing,
            self.access,
            self.access.config
        )
    }

    /// Like [`Aws::elb`].
    pub(crate) fn elbv2(&self) -> aws_sdk_elasticloadbalancingv2::Client {
        client!(
            aws_sdk_elasticloadbalancingv2,
            self.access,
            self.access.config
        )
    }

    /// Like [`Aws::elb`].
    pub(crate) fn cloudformation(&self) -> aws_sdk_cloudformation::Client {
        client!(aws_sdk_cloudformation, self.access, self.access.config)
    }

    /// Like [`Aws::elb`].
    pub(crate) fn kms(&self) -> aws_sdk_kms::Client {
        client!(aws_sdk_kms, self.access, self.access.config)
    }

    /// Like [`Aws::elb`].
    pub(crate) fn logs(&self) -> aws_sdk_cloudwatchlogs::Client {
        client!(aws_sdk_cloudwatchlogs, self.access, self.access.config)
    }

    /// Like [`Aws::elb`].
    pub(super) fn s3(&self) -> aws_sdk_s3::Client {
        client!(
            aws_sdk_s3,
            self.access,
            self.access.config,
            Patience::FOR_THE_RECORD
        )
    }

    /// Like [`Aws::elb`].
    pub(crate) fn ssm(&self) -> aws_sdk_ssm::Client {
        client!(aws_sdk_ssm, self.access, self.access.config)
    }

    /// Where EKS says that the cluster's API serves, if there is a cluster and it has got so far.
    pub async fn endpoint(&self) -> Result<Option<Endpoint>> {
        Ok(Cluster::describe(self)
            .await?
            .and_then(|cluster| cluster.endpoint))
    }

    /// A client for the cluster's Kubernetes API, acting as the caller.
    pub(crate) async fn connect_to_eks(&self) -> Result<Kubernetes> {
        let signer = Arc::clone(&self.signer);
        let tokens = Arc::new(move || {
            let signer = Arc::clone(&signer);
            Box::pin(async move { Ok(signer.token().await?.value) }) as _
        });
        let endpoint = self.endpoint().await?;
        let endpoint = endpoint
            .ok_or_else(|| Error::new(Fault::Unreachable, "the cluster has no endpoint yet"))?;
        Kubernetes::new(&endpoint, tokens, &self.access.route).await
    }
}
