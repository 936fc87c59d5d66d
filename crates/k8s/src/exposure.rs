//! The objects for which Kubernetes makes load balancers in the cloud.

use clusterwright_engine::Result;
use k8s_openapi::api::core::v1::Service;
use k8s_openapi::api::networking::v1::Ingress;
use k8s_openapi::serde::de::DeserializeOwned;
use kube::ResourceExt;
use kube::api::{Api, DeleteParams, ListParams};

use crate::Kubernetes;
use crate::error::unless_gone;

impl Kubernetes {
    /// Asks for every Ingress and load-balanced Service to be deleted, so that their controllers
    /// remove what they made. Returns those that were still there; call it until there are none.
    pub async fn delete_load_balanced(&self) -> Result<Vec<String>> {
        let (mut services, ingresses) = futures::try_join!(
            self.list::<Service>(ListParams::default()),
            self.list::<Ingress>(ListParams::default()),
        )?;
        services.retain(|service| {
            let service_type = service.spec.as_ref().and_then(|it| it.type_.as_deref());
            service_type == Some("LoadBalancer")
        });
        let mut remaining = self.delete_each(services).await?;
        remaining.extend(self.delete_each(ingresses).await?);
        Ok(remaining)
    }

    async fn delete_each<K>(&self, objects: Vec<K>) -> Result<Vec<String>>
    where
        K: kube::Resource<DynamicType = (), Scope = k8s_openapi::NamespaceResourceScope>,
        K: Clone + DeserializeOwned + std::fmt::Debug,
    {
        let mut names = Vec::new();
        for object in objects {
            let (namespace, name) = (object.namespace().unwrap_or_default(), object.name_any());
            let full_name = format!("{} {namespace}/{name}", K::kind(&()));
            if object.meta().deletion_timestamp.is_none() {
                let api = Api::<K>::namespaced(self.client.clone(), &namespace);
                let deleted = api.delete(&name, &DeleteParams::default()).await;
                unless_gone(&format!("delete {full_name}"), deleted)?;
            }
            names.push(full_name);
        }
        Ok(names)
    }
}
