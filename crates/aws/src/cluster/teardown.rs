//! What `destroy` must know beyond an empty graph.

use std::collections::BTreeMap;
use std::time::Duration;

use aws_sdk_eks::types::ClusterStatus;
use clusterwright_engine::{
    Catalogue, Error, Event, Events, Inventory, Key, Pace, Resource, Result, Scope,
};
use clusterwright_nodes::NodeCloud;
use serde_json::{Value, json};

use super::keys;
use super::observation::standalone_kinds;
use crate::Aws;
use crate::account::{Explain, every_item};
use crate::autoscaling::ScalingGroup;
use crate::ec2::{
    Address, EgressGateway, HttpsGroup, InternetGateway, KeyPair, LaunchTemplate, NatGateway,
    RouteTable, SharedNodeRule, Subnet, TransitAttachment, Vpc, VpcEndpoint, VpnAttachment, filter,
};
use crate::eks::{Capability, Cluster, FargateProfile, NodeGroup};
use crate::iam::{InstanceProfile, OidcProvider, Role};
use crate::leftovers::{
    self, ClassicBalancer, KarpenterInstance, KarpenterProfile, KarpenterTemplate, LoadBalancer,
    NetworkInterface, SecurityGroup, Sweep, TargetGroup, Tenant,
};
use crate::logs::LogGroup;

/// The VPC that the cluster runs in. Once the cluster is gone, nothing else names someone else's.
pub(super) const VPC_PIN: &str = "vpc";

const COMPUTE: [&str; 12] = [
    SharedNodeRule::KIND,
    Capability::KIND,
    FargateProfile::KIND,
    LogGroup::KIND,
    OidcProvider::KIND,
    Cluster::KIND,
    InstanceProfile::KIND,
    KeyPair::KIND,
    ScalingGroup::KIND,
    LaunchTemplate::KIND,
    NodeGroup::KIND,
    Role::KIND,
];
const KARPENTERS: [&str; 3] = [
    KarpenterInstance::KIND,
    KarpenterProfile::KIND,
    KarpenterTemplate::KIND,
];
const WAY_OUT: [&str; 7] = [
    Address::KIND,
    EgressGateway::KIND,
    NatGateway::KIND,
    RouteTable::KIND,
    TransitAttachment::KIND,
    VpcEndpoint::KIND,
    VpnAttachment::KIND,
];
const FOUNDATION: [&str; 4] = [
    HttpsGroup::KIND,
    InternetGateway::KIND,
    Subnet::KIND,
    Vpc::KIND,
];

/// How long controllers get to remove their load balancers before these are swept instead.
const CONTROLLER_PATIENCE: Duration = Duration::from_mins(2);

/// Everything that goes when the cluster does.
pub struct Teardown {
    /// Clients that know where to look for leftovers, and that drain no node.
    pub aws: Aws,
    /// The cluster's resources, and those that its software made.
    pub inventory: Inventory<Aws>,
    /// What to keep in the record, and give back next time.
    pub pins: BTreeMap<String, Value>,
    /// What others run in the cluster's own VPC.
    strangers: Vec<String>,
    /// Whether some of the resources are those of Clusterwright's controller.
    has_controller: bool,
}

impl Aws {
    /// Reads everything that `destroy` would delete.
    pub async fn observe_teardown(&self, mut pins: BTreeMap<String, Value>) -> Result<Teardown> {
        let mut inventory = standalone_kinds().observe(self).await;
        Box::pin(self.observe_adopted(&mut inventory, &mut pins)).await;
        let ours = inventory.get::<Vpc>(keys::MAIN).map(|vpc| vpc.id().clone());
        if let Some(vpc) = inventory
            .get::<Cluster>(&self.cluster)
            .and_then(|it| it.vpc.as_ref())
        {
            pins.insert(VPC_PIN.to_owned(), json!(vpc));
        }
        // What carries the name in a shared VPC may be a namesake's.
        let has_namesake = inventory.is_foreign(&keys::cluster_key(&self.cluster));
        let mut has_controller = false;
        if !has_namesake && !inventory.owners().is_empty() {
            let theirs = Box::pin(self.observe_controllers(&mut pins)).await;
            has_controller = theirs.keys().next().is_some();
            inventory.absorb(theirs);
        }
        let pinned = pins
            .get(VPC_PIN)
            .and_then(Value::as_str)
            .filter(|_| !has_namesake);
        let own_vpc = ours.as_ref().map(|id| id.as_str());
        let mut aws = self.clone();
        aws.destroying = true;
        aws.sweep = pinned.or(own_vpc).map(|vpc| Sweep {
            vpc: vpc.to_owned(),
            is_ours: own_vpc == Some(vpc),
            scaling_groups: inventory
                .all::<ScalingGroup>()
                .map(|(_, it)| it.name.clone())
                .collect(),
        });

        let leftovers = Catalogue::default()
            .with::<ClassicBalancer>()
            .with::<LoadBalancer>()
            .with::<TargetGroup>()
            .with::<NetworkInterface>()
            .with::<SecurityGroup>()
            .with::<KarpenterInstance>()
            .with::<KarpenterProfile>()
            .with::<KarpenterTemplate>()
            .with::<Tenant>();
        let (leftovers, strangers) = futures::join!(leftovers.observe(&aws), async {
            match &ours {
                Some(vpc) => leftovers::strangers(&aws, vpc).await,
                None => Ok(Vec::new()),
            }
        });
        inventory.extend(leftovers);
        Ok(Teardown {
            aws,
            inventory,
            pins,
            strangers: strangers?,
            has_controller,
        })
    }

    /// The volumes that Kubernetes made for claims. They hold data, so they are never deleted.
    pub async fn data_volumes(&self) -> Result<Vec<String>> {
        let describe = (self.ec2.describe_volumes())
            .filters(filter(
                &format!("tag:kubernetes.io/cluster/{}", self.cluster),
                ["owned"],
            ))
            .filters(filter("status", ["available"]));
        let volumes: Vec<_> = every_item!(describe).await.explain()?;
        Ok(volumes
            .into_iter()
            .filter_map(|volume| volume.volume_id)
            .collect())
    }
}

impl Teardown {
    /// Whether it is known where to look for leftovers.
    pub fn has_found_vpc(&self) -> bool {
        self.aws.sweep.is_some()
    }

    /// Whether the record could lead to more: to a VPC, or to roles that were adopted.
    pub fn needs_pins(&self) -> bool {
        !self.has_found_vpc() || self.cluster().is_none() || self.aws.has_adopted(&self.inventory)
    }

    /// What to delete before looking again. While the cluster lives, its controllers and its
    /// departing nodes can leave more behind, so leftovers and what they block must wait. While
    /// others use the network, all of it stays.
    pub fn next_scope(&self) -> Scope {
        let is_due = |key: &&Key| {
            let kind = key.kind.as_str();
            let is_unblocked = self.cluster().is_none()
                || [&COMPUTE[..], &KARPENTERS, &WAY_OUT]
                    .iter()
                    .any(|it| it.contains(&kind));
            is_unblocked && !self.must_keep(kind)
        };
        Scope::Keys(self.inventory.keys().filter(is_due).cloned().collect())
    }

    /// Whether this kind is part of a network that others use.
    pub fn must_keep(&self, kind: &str) -> bool {
        !self.strangers.is_empty() && (WAY_OUT.contains(&kind) || FOUNDATION.contains(&kind))
    }

    /// Fails if the network has to stay, because others use it.
    pub fn ensure_network_can_go(&self) -> Result<()> {
        if self.strangers.is_empty() {
            return Ok(());
        }
        let mut named = self.strangers[..self.strangers.len().min(5)].join(", ");
        if self.strangers.len() > 5 {
            named += &format!(" and {} more", self.strangers.len() - 5);
        }
        Err(Error::invalid(format!(
            "the VPC, its routes and its gateways stay while they hold {named}, \
             which neither Clusterwright nor the cluster made"
        ))
        .remedy("Delete or move that yourself, and run destroy again."))
    }

    /// Scales Karpenter to zero, so that it does not replace the instances that are about to go.
    /// Returns whether it was running, and so may have made more since this was read.
    pub async fn stop_karpenter(&self, events: &Events) -> bool {
        let has_traces = self
            .inventory
            .keys()
            .any(|it| KARPENTERS.contains(&&*it.kind));
        self.stop(("Karpenter", "karpenter"), has_traces, events)
            .await
    }

    /// The same for Clusterwright's own controller.
    pub async fn stop_controller(&self, events: &Events) -> bool {
        self.has_controller
            && self
                .stop(
                    ("Clusterwright's controller", "clusterwright"),
                    true,
                    events,
                )
                .await
    }

    /// `name` is the one in the labels of its Deployments.
    async fn stop(&self, (title, name): (&str, &str), has_traces: bool, events: &Events) -> bool {
        if !self.is_serving() {
            return false;
        }
        let mut was_running = false;
        let stop = async {
            let kubernetes = self.aws.kubernetes().await?;
            let pace = Pace::polling();
            loop {
                let running = kubernetes.stop_launcher(name).await?;
                if running.is_empty() || pace.waited() >= CONTROLLER_PATIENCE {
                    return Result::<()>::Ok(());
                }
                was_running = true;
                events.send(Event::Waiting(format!(
                    "waiting for {title} ({}) to stop",
                    running.join(", ")
                )));
                pace.pause().await;
            }
        };
        if let Err(error) = stop.await
            && has_traces
        {
            events.send(Event::Warning(format!(
                "{title} runs on until its own nodes are gone, because {error}"
            )));
        }
        was_running
    }

    /// Lets the cluster's controllers remove their load balancers, and the DNS names and rules that
    /// only they know of. Whatever they do not manage in time is swept later.
    pub async fn release_load_balancers(&self, events: &Events) {
        if !self.is_serving() {
            return;
        }
        let release = async {
            let kubernetes = self.aws.kubernetes().await?;
            let pace = Pace::polling();
            loop {
                let remaining = kubernetes.delete_load_balanced().await?;
                if remaining.is_empty() || pace.waited() >= CONTROLLER_PATIENCE {
                    return Result::<()>::Ok(());
                }
                events.send(Event::Waiting(format!(
                    "waiting for Kubernetes to remove {}",
                    remaining.join(", ")
                )));
                pace.pause().await;
            }
        };
        if let Err(error) = release.await {
            events.send(Event::Warning(format!(
                "Load balancers are deleted through AWS alone, because {error}"
            )));
        }
    }

    fn is_serving(&self) -> bool {
        self.cluster()
            .is_some_and(|it| it.status == ClusterStatus::Active)
    }

    fn cluster(&self) -> Option<&Cluster> {
        self.inventory.get(&self.aws.cluster)
    }
}
