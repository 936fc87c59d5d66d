//! Reading a role that eksctl made in our terms.

use super::{Role, RoleSpec};

/// The name that we give the policy of a file's `attachPolicy`, and how eksctl's ends.
pub(crate) const OWN_POLICY: (&str, &str) = ("attachPolicy", "Policy1");

/// Each of our policies for well-known software, with a part of the names of eksctl's that do the same.
const COUNTERPARTS: [(&str, &str); 11] = [
    ("AmazonEBSCSIDriverPolicy", "PolicyEBS"),
    ("AppMeshPreview", "PolicyAppMeshPreview"),
    ("AppMesh", "PolicyAppMesh"),
    ("AutoScaler", "PolicyAutoScaling"),
    ("CertManager", "PolicyCertManager"),
    ("EFSCSIController", "PolicyEFSCSIController"),
    ("EFS", "PolicyEFS"),
    ("ExternalDNS", "PolicyExternalDNS"),
    ("FSx", "PolicyFSX"),
    ("LoadBalancerController", "PolicyAWSLoadBalancerController"),
    ("XRay", "PolicyXRay"),
];

/// Our name for a policy of a role, given by its name or its ARN.
pub(crate) fn our_name_for(policy: &str) -> &str {
    let name = super::name_in(policy);
    match COUNTERPARTS
        .iter()
        .find(|(_, theirs)| name.contains(theirs))
    {
        Some((ours, _)) => ours,
        None if name.ends_with(OWN_POLICY.1) => OWN_POLICY.0,
        None => name,
    }
}

impl RoleSpec {
    /// Takes the role's name, and asks for nothing that it has under eksctl's names. Defaults apply
    /// at creation only, so it is not given a managed policy that `is_default`.
    pub(crate) fn fit_to(&mut self, live: &Role, is_default: impl Fn(&String) -> bool) {
        self.name.clone_from(&live.name);
        let has_counterpart = |ours: &str| {
            let mut theirs = live.inline.keys().chain(&live.attached);
            theirs.any(|it| super::name_in(it) != ours && our_name_for(it) == ours)
        };
        self.attached.retain(|arn| {
            live.attached.contains(arn)
                || !(is_default(arn) || has_counterpart(super::name_in(arn)))
        });
        // Under its old name, an edit of the file's own policy takes away what it no longer grants.
        let old_name = live.inline.keys().find(|it| it.ends_with(OWN_POLICY.1));
        if let Some((name, policy)) =
            old_name.and_then(|it| Some((it, self.inline.remove(OWN_POLICY.0)?)))
        {
            self.inline.insert(name.clone(), policy);
        }
        self.inline.retain(|name, _| !has_counterpart(name));
    }
}
