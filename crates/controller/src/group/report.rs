//! Writing to a group's resource: its status, its finalizer and its events.

use std::sync::Arc;

use clusterwright_aws::{GroupDocument, GroupStanding};
use clusterwright_engine::Result;
use clusterwright_k8s::{FIELD_MANAGER, explain, has_code};
use k8s_openapi::api::core::v1::{Event, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::api::{Api, DynamicObject, ObjectMeta, Patch, PatchParams, PostParams};
use serde_json::json;

use super::Commons;
use crate::definition;
use crate::status::{NODES_READY, READY, Reason, Setback, State, Status};
use crate::watch::Resource;
use crate::wish::Wish;

/// instance-manager's, so that its resources need no other.
const FINALIZER: &str = "finalizer.instancegroups.keikoproj.io";

pub(super) struct Reporter {
    commons: Arc<Commons>,
    /// `namespace/name`.
    key: String,
    reference: ObjectReference,
    /// What the status should be.
    pub(super) status: Status,
    /// What it is, as far as is known.
    written: Option<Status>,
}

impl Reporter {
    pub(super) fn new(commons: Arc<Commons>, resource: &Resource) -> Self {
        let (kind, name) = (definition::resource(), resource.name.clone());
        Self {
            commons,
            key: format!("{}/{}", name.namespace, name.name),
            reference: ObjectReference {
                api_version: Some(kind.api_version),
                kind: Some(kind.kind),
                namespace: Some(name.namespace),
                name: Some(name.name),
                uid: Some(resource.uid.clone()),
                ..ObjectReference::default()
            },
            status: resource.status.clone(),
            written: Some(resource.status.clone()),
        }
    }

    pub(super) fn key(&self) -> &str {
        &self.key
    }

    /// Goes by the watch again, in case someone else has written the status.
    pub(super) fn resume_from(&mut self, resource: &Resource) {
        self.written = Some(resource.status.clone());
    }

    /// Notes which wish the next reports are about.
    pub(super) fn begin(&mut self, wish: &Wish, document: Option<&GroupDocument>) {
        let status = &mut self.status;
        status.observed_generation = Some(wish.resource.generation);
        status.config_hash = wish.config_hash().cloned();
        let Some(content) = document.map(|it| &it.content) else {
            return;
        };
        let provisioner = content["spec"]["provisioner"]
            .as_str()
            .map(str::to_lowercase);
        let usual = if provisioner.as_deref() == Some("eks") {
            "rollingUpdate"
        } else {
            "managed"
        };
        let strategy = content["spec"]["strategy"]["type"]
            .as_str()
            .or(provisioner.as_ref().map(|_| usual));
        (status.provisioner, status.strategy) = (provisioner, strategy.map(str::to_owned));
        status.using_spot_recommendation = wish.recommendation_for(content).map(|_| true);
    }

    /// A failure to say this does not stop the work.
    pub(super) async fn working(
        &mut self,
        group: &GroupStanding,
        state: State,
        reason: Reason,
        message: &str,
    ) {
        self.status.describe(group);
        if let Some(rollout) = &mut self.status.rollout {
            rollout.outdated = self.commons.nodes.borrow().outdated(group);
        }
        self.status
            .work(state, reason, message, self.commons.options.clock.now());
        if let Err(error) = self.write().await {
            tracing::warn!(instancegroup = self.key, %error, "cannot report on a group");
        }
    }

    pub(super) async fn settled(
        &mut self,
        group: &GroupStanding,
        ready: u32,
        warnings: &str,
    ) -> Result<()> {
        let staffing = |it: &Status| {
            it.condition(NODES_READY)
                .map(|it| (it.holds(), it.message.clone()))
        };
        let (before, was_ready) = (
            staffing(&self.status),
            self.status.current_state == Some(State::Ready),
        );
        self.status
            .settle(group, ready, warnings, self.commons.options.clock.now());
        self.commons.telemetry.note_success(&self.key);
        self.write().await?;
        if !was_ready && self.status.current_state == Some(State::Ready) {
            tracing::info!(instancegroup = self.key, "ready");
        }
        match staffing(&self.status).filter(|(now, _)| before.is_none_or(|(then, _)| then != *now))
        {
            Some((true, count)) => self.announce("Normal", "NodesReady", &count).await,
            Some((false, count)) => self.announce("Warning", "NodesNotReady", &count).await,
            None => {}
        }
        Ok(())
    }

    pub(super) async fn failed(&mut self, setback: &Setback) -> Result<()> {
        let is_news = self
            .status
            .condition(READY)
            .is_none_or(|it| it.message != setback.message);
        self.status.fail(setback, self.commons.options.clock.now());
        self.commons
            .telemetry
            .note_failure(&self.key, setback.reason);
        self.write().await?;
        if is_news {
            tracing::error!(instancegroup = self.key, reason = ?setback.reason, "{}", setback.message);
            let reason = if setback.reason == Reason::UpgradeFailed {
                "UpgradeFailed"
            } else {
                "Failed"
            };
            self.announce("Warning", reason, &setback.message).await;
        }
        Ok(())
    }

    pub(super) async fn changed(&self, is_new: bool, changes: &str) {
        self.announce(
            "Normal",
            if is_new { "Created" } else { "Updated" },
            changes,
        )
        .await;
    }

    pub(super) async fn taken_over(&self) {
        let message = "taken over from instance-manager";
        tracing::info!(instancegroup = self.key, "{message}");
        self.announce("Normal", "TakenOver", message).await;
    }

    pub(super) async fn deleted(&mut self) -> Result<()> {
        let message = "all that was made for it has gone";
        if self.status.current_state != Some(State::Deleted) {
            tracing::info!(instancegroup = self.key, "deleted");
            self.status.work(
                State::Deleted,
                Reason::Deleting,
                message,
                self.commons.options.clock.now(),
            );
            self.announce("Normal", "Deleted", message).await;
        }
        self.write().await?;
        self.set_finalizer(false).await
    }

    pub(super) fn has_finalizer(resource: &Resource) -> bool {
        resource.finalizers.iter().any(|it| it == FINALIZER)
    }

    /// It must be there before anything is made.
    pub(super) async fn add_finalizer(&self, resource: &Resource) -> Result<()> {
        if Self::has_finalizer(resource) {
            Ok(())
        } else {
            self.set_finalizer(true).await
        }
    }

    /// Others have finalizers in the same list, so the write holds only for the version that was read.
    async fn set_finalizer(&self, is_wanted: bool) -> Result<()> {
        let (api, name) = self.api();
        let fail = |error| explain(&format!("set the finalizer of {}", self.key), error);
        loop {
            let found = api.get_opt(name).await.map_err(fail)?;
            let Some(metadata) = found
                .map(|it| it.metadata)
                .filter(|it| it.uid == self.reference.uid)
            else {
                let gone = || clusterwright_engine::Error::invalid("its resource has gone");
                return if is_wanted { Err(gone()) } else { Ok(()) };
            };
            let mut finalizers = metadata.finalizers.unwrap_or_default();
            if finalizers.iter().any(|it| it == FINALIZER) == is_wanted {
                return Ok(());
            }
            finalizers.retain(|it| it != FINALIZER);
            finalizers.extend(is_wanted.then(|| FINALIZER.to_owned()));
            let patch = json!({"metadata": {"resourceVersion": metadata.resource_version, "finalizers": finalizers}});
            match api.patch(name, &as_us(), &Patch::Merge(patch)).await {
                Err(error) if has_code(&error, 409) || has_code(&error, 404) => {}
                patched => return patched.map(drop).map_err(fail),
            }
        }
    }

    async fn write(&mut self) -> Result<()> {
        self.commons.telemetry.note_status(&self.key, &self.status);
        if self.written.as_ref() == Some(&self.status) {
            return Ok(());
        }
        // The write may take effect although this is dropped, or no reply comes.
        self.written = None;
        let (api, name) = self.api();
        let patch = json!({"metadata": {"uid": self.reference.uid}, "status": self.status});
        match api.patch_status(name, &as_us(), &Patch::Merge(patch)).await {
            Err(error) if !has_code(&error, 404) => {
                return Err(explain(&format!("write the status of {}", self.key), error));
            }
            _ => self.written = Some(self.status.clone()),
        }
        Ok(())
    }

    /// As in instance-manager, the reason starts with the kind and the message is JSON.
    async fn announce(&self, level: &str, reason: &str, message: &str) {
        let (reference, now) = (
            &self.reference,
            Some(Time(self.commons.options.clock.now())),
        );
        let message = String::from_iter(message.chars().take(800));
        let event = Event {
            metadata: ObjectMeta {
                name: Some(format!("{:.200}.{:016x}", reference.name.as_deref().unwrap_or_default(), fastrand::u64(..))),
                ..ObjectMeta::default()
            },
            involved_object: reference.clone(),
            type_: Some(level.to_owned()),
            reason: Some(format!("InstanceGroup{reason}")),
            message: Some(json!({"instancegroup": self.key, "scalinggroup": self.status.active_scaling_group_name, "msg": message}).to_string()),
            reporting_component: Some(FIELD_MANAGER.to_owned()),
            first_timestamp: now.clone(),
            last_timestamp: now,
            count: Some(1),
            ..Event::default()
        };
        let events = Api::namespaced(
            self.commons.kubernetes.client().clone(),
            reference.namespace.as_deref().unwrap_or_default(),
        );
        match events.create(&PostParams::default(), &event).await {
            Err(error) if !has_code(&error, 409) => {
                tracing::warn!(instancegroup = self.key, %error, "cannot write an event")
            }
            _ => {}
        }
    }

    fn api(&self) -> (Api<DynamicObject>, &str) {
        let (namespace, name) = self.key.split_once('/').unwrap_or_default();
        (
            Api::namespaced_with(
                self.commons.kubernetes.client().clone(),
                namespace,
                &definition::resource(),
            ),
            name,
        )
    }
}

fn as_us() -> PatchParams {
    PatchParams {
        field_manager: Some(FIELD_MANAGER.to_owned()),
        ..PatchParams::default()
    }
}
