//! What one of eksctl's commands is about.

use clusterwright_engine::Key;
use clusterwright_k8s::ObjectKind;

use super::keys;
use crate::eks::{Addon, FargateProfile, NodeGroup};
use crate::iam::{OidcProvider, Role};
use crate::kubernetes::{IdentityMapping, Object};

/// An item of a `ClusterConfig`, by its name there.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject {
    /// A node group of either kind.
    Group(String),
    /// A service account, as `NAMESPACE/NAME`.
    Account(String),
    /// An addon.
    Addon(String),
    /// A Fargate profile.
    Profile(String),
    /// The entry in `aws-auth` of an ARN or of an account.
    Mapping(String),
    /// The OIDC provider.
    OidcProvider,
}

impl Subject {
    /// The keys of the resources that it may give rise to.
    pub fn keys(&self) -> Vec<Key> {
        match self {
            Self::Group(name) => keys::group_keys(&Key::of::<NodeGroup>(name)),
            Self::Account(account) => {
                let (namespace, name) = account.split_once('/').unwrap_or_default();
                let object = ObjectKind::ServiceAccount.within(namespace, name);
                vec![
                    Key::of::<Role>(keys::service_account_role(namespace, name)),
                    Key::of::<Object>(object.to_string()),
                ]
            }
            Self::Addon(name) => vec![
                Key::of::<Addon>(name),
                Key::of::<Role>(keys::addon_role(name, None)),
            ],
            Self::Profile(name) => vec![Key::of::<FargateProfile>(name)],
            Self::Mapping(it) => vec![Key::of::<IdentityMapping>(IdentityMapping::name_for(
                &IdentityMapping::subject_for(it),
            ))],
            Self::OidcProvider => vec![Key::of::<OidcProvider>(OidcProvider::NAME)],
        }
    }
}
