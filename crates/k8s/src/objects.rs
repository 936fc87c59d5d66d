//! Objects that are written by server-side apply, so that other writers keep their fields.

use std::fmt;
use std::str::FromStr;

use clusterwright_engine::Result;
use k8s_openapi::api::core::v1::Namespace;
use kube::api::{
    Api, ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ObjectMeta, PostParams,
};
use serde_json::{Value, json};

use crate::Kubernetes;
use crate::dynamic::list;
use crate::error::{explain, has_code, unless_gone};
use crate::managers::apply;

/// A kind of object, by its name in Kubernetes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "the names are Kubernetes' own")]
#[non_exhaustive]
pub enum ObjectKind {
    ClusterRole,
    ClusterRoleBinding,
    ConfigMap,
    DaemonSet,
    Deployment,
    Role,
    RoleBinding,
    ServiceAccount,
}

/// Names one object. As text it is `serviceaccount/default/app`, or `clusterrole/view`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectName {
    /// Its kind.
    pub kind: ObjectKind,
    /// Its namespace, if the kind has them.
    pub namespace: Option<String>,
    /// Its name there.
    pub name: String,
}

impl ObjectKind {
    const ALL: [Self; 8] = [
        Self::ClusterRole,
        Self::ClusterRoleBinding,
        Self::ConfigMap,
        Self::DaemonSet,
        Self::Deployment,
        Self::Role,
        Self::RoleBinding,
        Self::ServiceAccount,
    ];

    /// An object of this kind in a namespace.
    pub fn within(self, namespace: &str, name: &str) -> ObjectName {
        ObjectName {
            namespace: Some(namespace.to_owned()),
            ..self.named(name)
        }
    }

    /// An object of a kind that has no namespaces.
    pub fn named(self, name: &str) -> ObjectName {
        ObjectName {
            kind: self,
            namespace: None,
            name: name.to_owned(),
        }
    }

    fn resource(self) -> ApiResource {
        let group = match self {
            Self::ConfigMap | Self::ServiceAccount => "",
            Self::DaemonSet | Self::Deployment => "apps",
            _ => "rbac.authorization.k8s.io",
        };
        ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", &format!("{self:?}")))
    }

    fn in_lower_case(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/", self.kind.in_lower_case())?;
        self.namespace
            .iter()
            .try_for_each(|it| write!(f, "{it}/"))?;
        f.write_str(&self.name)
    }
}

impl FromStr for ObjectName {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (kind, rest) = text.split_once('/').ok_or(())?;
        let kind = ObjectKind::ALL
            .into_iter()
            .find(|it| it.in_lower_case() == kind)
            .ok_or(())?;
        Ok(match rest.split_once('/') {
            Some((namespace, name)) => kind.within(namespace, name),
            None => kind.named(rest),
        })
    }
}

impl Kubernetes {
    /// The objects of a kind whose labels match, in every namespace.
    pub async fn objects(
        &self,
        kind: ObjectKind,
        selector: &str,
    ) -> Result<Vec<(ObjectName, Value)>> {
        let named = |object: Value| {
            let text = |field: &str| object["metadata"][field].as_str().map(str::to_owned);
            let (namespace, name) = (text("namespace"), text("name").unwrap_or_default());
            (
                ObjectName {
                    kind,
                    namespace,
                    name,
                },
                object,
            )
        };
        let api = Api::all_with(self.client.clone(), &kind.resource());
        let listed = list(&api, &kind.resource().plural, selector).await?;
        Ok(listed.into_iter().map(named).collect())
    }

    /// An object, if it exists.
    pub async fn object(&self, name: &ObjectName) -> Result<Option<Value>> {
        match self.api_for(name).get(&name.name).await {
            Ok(object) => Ok(Some(json!(object))),
            Err(error) if has_code(&error, 404) => Ok(None),
            Err(error) => Err(explain(&format!("read {name}"), error)),
        }
    }

    /// Makes `fields` our part of an object, creating it if need be, and gives the whole object.
    /// A field that was changed by hand is taken back. One that another tool writes is an error.
    pub async fn apply(&self, name: &ObjectName, mut fields: Value) -> Result<Value> {
        let resource = name.kind.resource();
        fields["apiVersion"] = json!(resource.api_version);
        fields["kind"] = json!(resource.kind);
        fields["metadata"]["name"] = json!(name.name);
        if let Some(namespace) = &name.namespace {
            fields["metadata"]["namespace"] = json!(namespace);
        }
        apply(&self.api_for(name), name, &fields).await
    }

    /// Takes our fields out of an object, unless it is gone.
    pub async fn release(&self, name: &ObjectName) -> Result<()> {
        if self.object(name).await?.is_some() {
            self.apply(name, json!({})).await?;
        }
        Ok(())
    }

    /// Deletes an object, unless it is gone.
    pub async fn delete(&self, name: &ObjectName) -> Result<()> {
        let deleted = self
            .api_for(name)
            .delete(&name.name, &DeleteParams::background())
            .await;
        unless_gone(&format!("delete {name}"), deleted)
    }

    /// Creates a namespace, unless it exists.
    pub async fn ensure_namespace(&self, name: &str) -> Result<()> {
        let api = Api::<Namespace>::all(self.client.clone());
        let metadata = ObjectMeta {
            name: Some(name.to_owned()),
            ..ObjectMeta::default()
        };
        let namespace = Namespace {
            metadata,
            ..Namespace::default()
        };
        let ensured = match api.get(name).await {
            Err(error) if has_code(&error, 404) => {
                api.create(&PostParams::default(), &namespace).await
            }
            found => found,
        };
        match ensured {
            Err(error) if !has_code(&error, 409) => {
                Err(explain(&format!("create the namespace {name}"), error))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn api_for(&self, name: &ObjectName) -> Api<DynamicObject> {
        let (client, resource) = (self.client.clone(), name.kind.resource());
        match &name.namespace {
            Some(namespace) => Api::namespaced_with(client, namespace, &resource),
            None => Api::all_with(client, &resource),
        }
    }
}
