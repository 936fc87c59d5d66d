//! Which kinds the API serves, and in which versions.

use super::{Kind, Store};

/// A kind that is served only once it has been defined.
#[derive(Clone)]
pub struct Definition {
    pub kind: Kind,
    /// There are none once its CustomResourceDefinition has gone.
    pub api_versions: Vec<String>,
}

impl Store {
    /// Each kind, once for each of its API versions.
    pub(in crate::kubernetes::simulated) fn served(&self) -> impl Iterator<Item = (Kind, &str)> {
        let always = Kind::BUILT_IN.iter().filter(|kind| !kind.is_karpenters());
        let defined = self.definitions.values().flat_map(|definition| {
            let versions = definition.api_versions.iter();
            versions.map(|version| (definition.kind, version.as_str()))
        });
        always
            .map(|kind| (*kind, kind.api_version()))
            .chain(defined)
    }

    pub(in crate::kubernetes::simulated) fn kind_at(
        &self,
        api_version: &str,
        plural: &str,
    ) -> Option<Kind> {
        let found = self
            .served()
            .find(|(kind, version)| kind.plural() == plural && *version == api_version);
        found.map(|(kind, _)| kind)
    }

    pub(in crate::kubernetes::simulated) fn define(
        &mut self,
        kind: Kind,
        api_versions: Vec<String>,
    ) {
        let name = format!("{}.{}", kind.plural(), kind.group());
        self.definitions
            .insert(name, Definition { kind, api_versions });
    }
}
