//! A regional managed instance group as it is.

use std::collections::BTreeSet;

use async_trait::async_trait;
use clusterwright_engine::{
    Found, Id, OwnWrites, Ownership, Pace, READ_LAG, Removal, Resource, Result, Step,
};
use clusterwright_k8s::Node;
use clusterwright_kubeadm::PoolState;
use clusterwright_nodes::{self as nodes, NodeCloud};
use clusterwright_rollout::{Goal, MachineId};
use futures::future::try_join_all;
use google_cloud_compute_v1::model::InstanceGroupManager;

use super::Templates;
use super::fleet::GroupFleet;
use super::journal::Journal;
use super::member::Member;
use crate::Gce;
use crate::machines::{IMAGE, MACHINE_TYPE};
use crate::project::{Absence, Marks, call, every_item, every_page, leaf, operate, request, text};

#[derive(Debug, Clone)]
pub(crate) struct Group {
    id: Id<Self>,
    templates: Id<Templates>,
    /// Its name in the file.
    pub(super) pool: String,
    pub(super) manager: InstanceGroupManager,
    pub(super) journal: Journal,
    pub(crate) members: Vec<Member>,
    /// On an answer from before them, a rollout would surge twice.
    pub(super) writes: OwnWrites<Self>,
}

impl Group {
    fn read(gce: &Gce, manager: &InstanceGroupManager, members: Vec<Member>) -> Self {
        let name = text(&manager.name);
        let pool = gce.part_of(name).unwrap_or(name);
        let is_staying = |name: &str| members.iter().any(|it| it.name == name && it.is_staying());
        let mut group = Self {
            id: Id::new(gce.regional_link("instanceGroupManagers", name)),
            templates: Templates::id_of(gce, pool),
            pool: pool.to_owned(),
            journal: Journal::read(&Marks::parse(text(&manager.description)), is_staying),
            manager: manager.clone(),
            members,
            writes: OwnWrites::default(),
        };
        // An autoscaler that has removed nodes has used up surge, not the group's minimum.
        group.journal.surge =
            (group.journal.surge).min(group.target().saturating_sub(group.journal.min));
        group
    }

    /// The members take a call of their own. If that lags, a machine that has been deleted seems to
    /// stay, and deleting it again would have its place refilled.
    pub(super) async fn fetch(gce: &Gce, name: &str) -> Result<Self> {
        let pace = Pace::retrying();
        loop {
            let group = Self::fetch_once(gce, name).await?;
            let places = group.manager.target_size.unwrap_or_default() as usize;
            if group.staying().count() <= places || pace.waited() >= READ_LAG {
                return Ok(group);
            }
            pace.pause().await;
        }
    }

    async fn fetch_once(gce: &Gce, name: &str) -> Result<Self> {
        let get = request!(gce, managed_groups.get).set_region(&gce.region);
        let (manager, members) = futures::try_join!(
            call!(get.set_instance_group_manager(name)),
            members(gce, name)
        )?;
        Ok(Self::read(gce, &manager, members))
    }

    pub(super) async fn refresh(&mut self, gce: &Gce) -> Result<()> {
        let writes = self.writes.clone();
        let fresh = writes.read(|| Self::fetch(gce, self.name())).await?;
        *self = Self { writes, ..fresh };
        Ok(())
    }

    pub(super) fn name(&self) -> &str {
        text(&self.manager.name)
    }

    /// The target size, once what is owed has been put back.
    pub(super) fn target(&self) -> u32 {
        self.manager.target_size.unwrap_or_default().unsigned_abs() + self.journal.owed
    }

    /// Without the surge.
    pub(super) fn size(&self) -> u32 {
        self.target().saturating_sub(self.journal.surge)
    }

    pub(crate) fn zones(&self) -> BTreeSet<String> {
        let zones = self
            .manager
            .distribution_policy
            .iter()
            .flat_map(|it| &it.zones);
        zones.map(|it| leaf(text(&it.zone)).to_owned()).collect()
    }

    /// The names of the templates that it launches, which are several after a canary by hand.
    pub(super) fn versions(&self) -> Vec<&str> {
        let versions = self.manager.versions.iter().map(|it| &it.instance_template);
        let mut versions = Vec::from_iter(versions.flatten());
        if versions.is_empty() {
            versions.extend(&self.manager.instance_template);
        }
        versions.into_iter().map(|it| leaf(it)).collect()
    }

    pub(crate) fn launched(&self) -> Option<&str> {
        self.versions().first().copied()
    }

    pub(crate) fn templates_in_use(&self) -> BTreeSet<String> {
        let of_machines = self.staying().filter_map(|it| it.template.as_deref());
        let all = of_machines
            .chain(self.versions())
            .chain(self.journal.previous.as_deref());
        all.map(str::to_owned).collect()
    }

    /// With the places that have no machine yet.
    pub(super) fn staying(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|it| it.is_staying())
    }

    pub(crate) fn machines(&self) -> impl Iterator<Item = &Member> {
        self.staying().filter(|it| it.is_launched)
    }

    pub(super) fn ready(&self, nodes: &[Node]) -> u32 {
        let serving = nodes.iter().filter(|it| it.ready && !it.cordoned_by_us);
        let serving = BTreeSet::from_iter(serving.map(|it| &it.machine));
        self.machines()
            .filter(|it| serving.contains(&it.name))
            .count() as u32
    }

    pub(super) fn status(&self) -> &'static str {
        match &self.journal {
            journal if journal.is_open() => "UPDATING",
            journal if journal.is_starting => "STARTING",
            journal if journal.owed > 0 => "UPDATING",
            _ => "ACTIVE",
        }
    }

    pub(crate) fn state(&self, templates: Option<&Templates>) -> PoolState {
        let of =
            |template: Option<&str>, name| templates?.get(template?)?.traits.get(name).cloned();
        let mut machine_types = Vec::from_iter(of(self.launched(), MACHINE_TYPE));
        for other in self
            .machines()
            .filter_map(|it| of(it.template.as_deref(), MACHINE_TYPE))
        {
            if !machine_types.contains(&other) {
                machine_types.push(other);
            }
        }
        PoolState {
            name: self.pool.clone(),
            cloud_name: self.name().to_owned(),
            status: self.status().to_owned(),
            machine_types,
            image: of(self.launched(), IMAGE),
            size: self.size(),
            min: self.journal.min,
            max: self.journal.max,
            machines: self
                .machines()
                .map(|it| MachineId(it.name.clone()))
                .collect(),
        }
    }
}

async fn members(gce: &Gce, group: &str) -> Result<Vec<Member>> {
    let list = request!(gce, managed_groups.list_managed_instances).set_region(&gce.region);
    let pages = every_page!(list.set_instance_group_manager(group)).await?;
    Ok((pages
        .iter()
        .flat_map(|it| &it.managed_instances)
        .map(Member::read))
    .collect())
}

#[async_trait]
impl Resource for Group {
    type Cloud = Gce;
    const KIND: &str = "pool";
    const POOL: &str = nodes::POOL;

    async fn list(gce: &Gce) -> Result<Vec<Found<Self>>> {
        let list = request!(gce, managed_groups.list).set_region(&gce.region);
        let managers = every_item!(list.set_filter(gce.names_from(""))).await?;
        let file = |it: &InstanceGroupManager| {
            gce.file(&it.name, &it.description, Self::read(gce, it, Vec::new()))
        };
        let groups = managers
            .iter()
            .filter_map(file)
            .map(|mut found| async move {
                if found.ownership != Ownership::Foreign {
                    let members = members(gce, found.resource.name()).await?;
                    found.resource = Self::read(gce, &found.resource.manager, members);
                }
                Ok(found)
            });
        try_join_all(Vec::from_iter(groups)).await
    }

    fn id(&self) -> &Id<Self> {
        &self.id
    }

    fn uses(&self) -> Vec<&str> {
        vec![self.templates.as_str()]
    }

    fn removal(&self) -> Removal {
        nodes::removal(self.machines().count())
    }

    async fn delete(&self, step: &Step<Gce>) -> Result<()> {
        let gce = step.cloud();
        let Some(group) = Self::fetch(gce, self.name()).await.unless_gone()? else {
            return Ok(());
        };
        let mut is_drained = false;
        if !gce.context.is_destroying && group.machines().next().is_some() {
            let fleet = GroupFleet::new(gce, &group, None);
            is_drained =
                nodes::drain_unless_waived(step, &fleet, gce.campaign().policy(), Goal::Empty)
                    .await?;
        }
        step.progress("Compute Engine is deleting it");
        let delete = request!(gce, managed_groups.delete).set_region(&gce.region);
        gce.deleted(operate!(gce, delete.set_instance_group_manager(self.name())).await)?;
        if is_drained {
            gce.forget_departed_nodes().await?;
        }
        Ok(())
    }
}
