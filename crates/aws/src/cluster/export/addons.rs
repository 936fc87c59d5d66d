//! Addons. A default one is listed only if there is something to say of it.

use clusterwright_engine::{Found, Resource};
use serde_json::{Value, json};

use super::roles::Vocabulary;
use super::{Exporter, merged, on};
use crate::cluster::addons::version::PIN_TAG;
use crate::cluster::roles::CNI_POLICY;
use crate::eks::{Addon, CNI};
use crate::kubernetes::SYSTEM_NAMESPACE;

const DEFAULTS: [&str; 4] = ["metrics-server", CNI, "kube-proxy", "coredns"];

impl Exporter<'_> {
    pub(super) fn addons(&self) -> Value {
        let estate = self.estate;
        let defaults = if estate.cluster.settings.auto_mode {
            &DEFAULTS[..1]
        } else {
            &DEFAULTS
        };
        let lacking = Vec::from_iter(
            defaults
                .iter()
                .copied()
                .filter(|name| estate.addons.iter().all(|it| it.name != *name)),
        );
        // An adopted cluster is not given the defaults that it lacks.
        let was_disabled = self.recorded["addonsConfig"]["disableDefaultAddons"] == true;
        let is_disabled = !lacking.is_empty() && (estate.is_our_making() || was_disabled);
        if !lacking.is_empty() && !is_disabled {
            self.gap(format!("The cluster does not have {} as EKS addons. One that is made from this file would.", lacking.join(", ")));
        }
        let item = |found: &Found<Addon>| {
            let fields = self.addon(&found.name, &found.resource);
            // An IPv6 cluster's file must list those of the network.
            let must_be_listed =
                is_disabled || self.is_ipv6() && DEFAULTS[1..].contains(&&*found.name);
            let is_implied = defaults.contains(&&*found.name) && !must_be_listed;
            (!is_implied || says_something(&fields))
                .then(|| merged(json!({"name": found.name}), fields))
        };
        json!({"addons": Vec::from_iter(estate.addons.iter().filter_map(item)), "addonsConfig": {"disableDefaultAddons": on(is_disabled)}})
    }

    /// Without a version, an addon keeps the one that it has, and follows the cluster's upgrades.
    fn addon(&self, name: &str, addon: &Addon) -> Value {
        let namespace = addon.namespace.as_deref().unwrap_or(SYSTEM_NAMESPACE);
        let association = |(account, arn): (&String, &String)| {
            merged(
                json!({"namespace": namespace, "serviceAccountName": account}),
                self.role(arn, &Vocabulary::POD_IDENTITY),
            )
        };
        let fields = json!({
            "version": addon.tags.get(PIN_TAG).and_then(|it| Some(it.split_once('=')?.0)),
            "configurationValues": Some(&addon.configuration).filter(|it| !["", "{}"].contains(&it.trim())),
            "namespaceConfig": {"namespace": super::unless(namespace, SYSTEM_NAMESPACE)},
            "podIdentityAssociations": Vec::from_iter(addon.pod_identities.iter().map(association)),
            "tags": self.own_tags(&addon.tags),
        });
        // EKS uses the associations of an addon that has both.
        let role = addon
            .role
            .as_ref()
            .filter(|_| addon.pod_identities.is_empty());
        merged(fields, json!(role.and_then(|it| self.addon_role(name, it))))
    }

    fn addon_role(&self, addon: &str, arn: &str) -> Option<Value> {
        if self
            .estate
            .accounts_roles()
            .values()
            .any(|it| it.id().as_str() == arn)
        {
            // The CNI is given the role of its listed account. Any other must be told of it.
            return (addon != CNI).then(|| json!({"serviceAccountRoleARN": arn}));
        }
        let mut fields = self.role(arn, &Vocabulary::ADDON);
        let cni_policy = json!([self.estate.aws.partition.managed_policy(CNI_POLICY)]);
        let (part, usual) = match addon {
            CNI => ("attachPolicyARNs", cni_policy),
            "aws-ebs-csi-driver" => ("wellKnownPolicies", json!({"ebsCSIController": true})),
            "aws-efs-csi-driver" => ("wellKnownPolicies", json!({"efsCSIController": true})),
            _ => return Some(fields),
        };
        let granted = fields.get_mut(part).map(Value::take).unwrap_or_default();
        if granted != usual || says_something(&fields) {
            fields[part] = granted;
        }
        Some(fields)
    }
}

fn says_something(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => fields.values().any(says_something),
        _ => true,
    }
}
