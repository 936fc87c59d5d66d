//! What the sandbox's Kubernetes clusters need from the cloud that they run in.

use std::collections::BTreeMap;

/// The cloud, as Kubernetes sees it. A cluster is named by its [`HostedCluster::id`].
pub trait Provider: Send + Sync {
    /// The clusters whose control plane should be running, those being created included.
    fn clusters(&self) -> Vec<HostedCluster>;

    /// Reports that a control plane serves, or why it never will. A cluster leaves its creating
    /// state once this has been called and the cloud's own duration has passed.
    fn control_plane_started(&self, cluster: &str, outcome: Result<ControlPlane, String>);

    /// Reports the minor version that a control plane serves, each time that it has started. Once
    /// this has been called, the cloud's upgrades and drains wait for word from Kubernetes.
    fn set_serving_version(&self, _cluster: &str, _version: &str) {}

    /// Reports whether a node that is [`Drain::Evicting`] has lost all the pods that must leave.
    fn report_drain(&self, _cluster: &str, _node: &str, _is_empty: bool) {}

    /// Reports the kubelet versions that Fargate's nodes have.
    fn set_fargate_versions(&self, _cluster: &str, _versions: &[String]) {}

    /// The machines that have booted and whose role and network let them join the cluster.
    fn machines(&self, cluster: &str) -> Vec<Machine>;

    /// Who a bearer token stands for, if it is valid and has an access entry or a mapping.
    fn authenticate(&self, cluster: &str, token: &str) -> Option<KubernetesUser>;

    /// The self-managed cluster that the user reaches at this public balancer, if any.
    fn cluster_at(&self, _host: &str, _port: u16) -> Option<String> {
        None
    }

    /// Who a client certificate stands for, if a self-managed cluster's authority vouches for it.
    fn authenticate_certificate(&self, _cluster: &str, _pem: &str) -> Option<KubernetesUser> {
        None
    }

    /// The snapshots and restores of a self-managed cluster's etcd.
    fn etcd_history(&self, _cluster: &str) -> EtcdHistory {
        EtcdHistory::default()
    }

    /// Makes the load balancer of a Service, with its security group and interfaces, unless it
    /// exists. Returns its DNS name.
    fn ensure_load_balancer(
        &self,
        cluster: &str,
        service: &BalancedService,
    ) -> Result<String, String>;

    /// Removes what [`Provider::ensure_load_balancer`] made, and says whether all of it is gone.
    fn delete_load_balancer(&self, cluster: &str, service: &BalancedService) -> bool;

    /// Names the nodes that a Service's load balancer should send to, by their provider ids. Any
    /// others deregister, which takes the balancer's delay.
    fn set_balancer_members(
        &self,
        cluster: &str,
        service: &BalancedService,
        provider_ids: &[String],
    );

    /// Reports the text of `mapRoles` in `kube-system/aws-auth`, which is empty if there is none.
    fn set_role_mappings(&self, cluster: &str, map_roles: &str);

    /// The roles that EKS itself keeps in `aws-auth` for managed node groups. There are none
    /// unless the cluster's authentication mode uses that ConfigMap.
    fn managed_node_roles(&self, cluster: &str) -> Vec<NodeRole>;

    /// Like [`Provider::managed_node_roles`], for the pod execution roles of Fargate profiles.
    fn fargate_roles(&self, _cluster: &str) -> Vec<String> {
        Vec::new()
    }

    /// Reports the texts of `mapUsers` and `mapAccounts` in `kube-system/aws-auth`.
    fn set_user_mappings(&self, _cluster: &str, _map_users: &str, _map_accounts: &str) {}

    /// Reports which roles the CNI's pods have from their service account.
    fn set_cni_roles(&self, _cluster: &str, _roles: &CniRoles) {}

    /// The settings of the addons that the cloud manages. Any others are self-managed.
    fn managed_addons(&self, _cluster: &str) -> Vec<ManagedAddon> {
        Vec::new()
    }

    /// The Fargate profiles that are active.
    fn fargate_profiles(&self, _cluster: &str) -> Vec<FargateProfile> {
        Vec::new()
    }
}

/// A cluster that the cloud hosts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HostedCluster {
    /// Lower-case letters and digits, different for every cluster ever created.
    pub id: String,
    /// The name its owner gave it.
    pub name: String,
    /// The minor version, such as `1.34`.
    pub version: String,
    /// The range of Service addresses.
    pub service_cidr: String,
    /// Whether callers outside the VPC can reach the API.
    pub public_endpoint: bool,
    /// The addons that are installed, by name.
    pub addons: Vec<String>,
    /// Set if kubeadm made it. It then has no cloud controller.
    pub self_managed: Option<SelfManaged>,
}

/// What the control plane of a self-managed cluster is made from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SelfManaged {
    /// The certificate authority of its API server and its clients, as PEM.
    pub authority: String,
    /// That authority's key, as PEM.
    pub authority_key: String,
    /// The hosts that its API server's certificate is for, besides `kubernetes`.
    pub public_hosts: Vec<String>,
}

impl SelfManaged {
    /// The group that kubeadm binds to the role `cluster-admin`.
    pub(crate) const ADMINS: &str = "kubeadm:cluster-admins";
}

/// What has been done with a cluster's data. Snapshots are numbered from 0 as they are taken.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct EtcdHistory {
    /// How many have been taken.
    pub snapshots: u64,
    /// Oldest first.
    pub restores: Vec<Restore>,
}

/// A return to a snapshot.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Restore {
    /// Its number.
    pub snapshot: u64,
    /// How many had been taken by then.
    pub snapshots_before: u64,
}

/// An addon as it was created or last updated. Any change makes the cluster apply its objects anew.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ManagedAddon {
    /// Its name, such as `vpc-cni`.
    pub name: String,
    /// The role of its service account.
    pub role_arn: Option<String>,
    /// Its configuration values, as JSON or YAML, or empty.
    pub configuration: String,
    /// The tag of its images, if they have one.
    pub image_tag: Option<String>,
    /// Grows with each update, even one that changes nothing else.
    pub revision: usize,
    /// Whether it takes back the fields that users have changed.
    pub overwrite: bool,
}

/// The role of one or more managed node groups.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NodeRole {
    /// Its ARN, without the path.
    pub arn: String,
    /// Whether any of those groups runs Windows.
    pub windows: bool,
}

/// The ARNs that `aws-node` pods have from the annotation `eks.amazonaws.com/role-arn`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CniRoles {
    /// What their service account says now, which a new pod gets.
    pub annotated: Option<String>,
    /// What it said earlier, by the name of each node whose pod dates from then.
    pub outdated: BTreeMap<String, Option<String>>,
}

/// Says which new pods run on Fargate.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FargateProfile {
    /// Its name.
    pub name: String,
    /// The cluster's region, which its nodes' names hold.
    pub region: String,
    /// A pod must match one of these.
    pub selectors: Vec<FargateSelector>,
}

/// Matches pods. Each text may hold the wildcards `*` and `?`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FargateSelector {
    /// The pod's namespace.
    pub namespace: String,
    /// Labels that the pod must all have.
    pub labels: BTreeMap<String, String>,
}

/// Where a control plane serves.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ControlPlane {
    /// The API's URL.
    pub endpoint: String,
    /// The certificate authority, as PEM.
    pub certificate_authority: String,
}

/// A machine that has joined a cluster.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Machine {
    /// The Node's name.
    pub node_name: String,
    /// The Node's `spec.providerID`.
    pub provider_id: String,
    /// Its private address.
    pub address: String,
    /// The labels that its kubelet and the cloud give the Node.
    pub labels: BTreeMap<String, String>,
    /// Key, value and Kubernetes effect of each taint.
    pub taints: Vec<(String, String, String)>,
    /// Virtual processors.
    pub cpus: u32,
    /// Memory in MiB.
    pub memory_mib: u64,
    /// The most pods it runs.
    pub max_pods: u32,
    /// False until the cluster's pod network works on it.
    pub ready: bool,
    /// Such as `v1.34.3`, or `v1.34.1-eks-113cf36`.
    pub kubelet_version: String,
    /// Set while the cloud is replacing it.
    pub drain: Option<Drain>,
    /// Set in a self-managed cluster, where a Node outlasts its machine.
    pub own_kubelet: Option<OwnKubelet>,
}

/// What the cloud does to a node that it is replacing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Drain {
    /// It takes no new pods, and no traffic from balancers.
    Cordoned,
    /// Its pods are evicted too.
    Evicting,
}

/// The kubelet of a self-managed machine.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OwnKubelet {
    /// Differs each time that a machine of this name starts.
    pub boot: String,
    /// Whether its heartbeats arrive.
    pub is_heard: bool,
}

impl Machine {
    /// What follows the version of a kubelet that EKS has built.
    pub(crate) const EKS_BUILD: &str = "-eks-113cf36";

    /// Tells its kubelet from every other. Each registers once.
    pub(crate) fn identity(&self) -> (&str, Option<&str>) {
        (
            &self.node_name,
            self.own_kubelet.as_ref().map(|it| &*it.boot),
        )
    }

    /// Its Node's readiness: `None` if that is unknown.
    pub(crate) fn readiness(&self) -> Option<bool> {
        let is_heard = self.own_kubelet.as_ref().is_none_or(|it| it.is_heard);
        is_heard.then_some(self.ready)
    }
}

/// An authenticated caller.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KubernetesUser {
    /// The user name.
    pub name: String,
    /// Its groups. A cluster-wide access policy appears as `sandbox:policy:` and the policy's
    /// name, such as `sandbox:policy:AmazonEKSClusterAdminPolicy`.
    pub groups: Vec<String>,
}

/// A Service of type `LoadBalancer`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BalancedService {
    /// The Service's UID.
    pub uid: String,
    /// Its namespace and name, joined by a slash.
    pub name: String,
    /// Whether it asks for a network load balancer in place of a classic one.
    pub network: bool,
    /// The ports it listens on.
    pub ports: Vec<u16>,
}
