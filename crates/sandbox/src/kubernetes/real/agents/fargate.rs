//! Fargate's scheduler. With no admission webhook to hide pods from Kubernetes' own scheduler, it
//! gets only those for which that one has found no node.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::mirror::View;
use super::pass::Pass;
use crate::kubernetes::fargate::{self, PROFILE};
use crate::kubernetes::object::Object;
use crate::provider::{FargateProfile, Machine};

#[derive(Default)]
pub(super) struct Fargate {
    /// The control plane's.
    pub(super) version: String,
    profiles: Vec<FargateProfile>,
    /// By UID. Only the profiles that were active when a pod was first seen can take it.
    pods: BTreeMap<String, Option<Tenant>>,
    machines_made: u32,
}

/// A pod that matched a profile.
struct Tenant {
    profile: FargateProfile,
    /// The control plane's when the pod was first seen.
    version: String,
    machine: Option<Machine>,
}

impl Fargate {
    /// Takes note of the active profiles, and says whether they have changed.
    pub(super) fn follow(&mut self, profiles: Vec<FargateProfile>) -> bool {
        std::mem::replace(&mut self.profiles, profiles) != self.profiles
    }

    pub(super) fn machines(&self) -> impl Iterator<Item = Machine> {
        let tenants = self.pods.values().flatten();
        tenants.filter_map(|tenant| tenant.machine.clone())
    }

    pub(super) fn reconcile(&mut self, view: &View, pass: &mut Pass) {
        let mut known = std::mem::take(&mut self.pods);
        for pod in view.all("Pod") {
            let mut tenant = known.remove(pod.uid()).unwrap_or_else(|| {
                let profile = fargate::profile_for(&self.profiles, pod)?.clone();
                let (version, machine) = (self.version.clone(), None);
                Some(Tenant {
                    profile,
                    version,
                    machine,
                })
            });
            tenant.take_if(|tenant| tenant.is_elsewhere(pod));
            if let Some(tenant) = tenant.as_mut().filter(|_| !pod.is_deleting()) {
                self.serve(tenant, pod, view, pass);
            }
            self.pods.insert(pod.uid().to_owned(), tenant);
        }
    }

    fn serve(&mut self, tenant: &mut Tenant, pod: &Value, view: &View, pass: &mut Pass) {
        if !self.profiles.contains(&tenant.profile) {
            pass.delete(pod);
        } else if let Some(machine) = &tenant.machine {
            let labels = json!({PROFILE: tenant.profile.name});
            if pod["metadata"]["labels"][PROFILE] != labels[PROFILE] {
                pass.patch(pod, "", json!({"metadata": {"labels": labels}}));
            } else if pod["spec"]["nodeName"].is_null()
                && view.named("Node", &machine.node_name).is_some()
            {
                pass.bind(pod, &machine.node_name);
            }
        } else if is_unschedulable(pod) && fargate::can_run(pod) {
            self.machines_made += 1;
            tenant.machine = Some(fargate::machine(
                &tenant.profile,
                self.machines_made,
                &tenant.version,
            ));
        }
    }
}

impl Tenant {
    /// Whether the pod has gone to an ordinary node.
    fn is_elsewhere(&self, pod: &Value) -> bool {
        let own = self.machine.as_ref().map(|it| it.node_name.as_str());
        let node = pod["spec"]["nodeName"].as_str();
        node.is_some() && node != own
    }
}

fn is_unschedulable(pod: &Value) -> bool {
    let mut conditions = pod["status"]["conditions"].items().iter();
    conditions.any(|condition| condition["reason"] == "Unschedulable")
}
