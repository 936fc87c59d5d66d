//! Planning one of the controller's groups.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;
use clusterwright_engine::{
    Action, Claims, Desired, Diff, Edits, Error, Graph, Inventory, Key, Plan, Resource, Result,
    Scope, Step,
};
use clusterwright_k8s::Budgets;
use clusterwright_nodes::{Obstacle, Wishes};
use clusterwright_rollout::MachineId;
use clusterwright_spec::{
    CustomStrategy, Diagnostics, ExistingNetwork, IpFamily, Network, NodeRole, RolloutSettings,
    Spec,
};

use super::sighting::{is_ipv6, shared_keys};
use super::takeover::Heritage;
use super::{GroupDocument, GroupStanding, Sighting, Ties, family};
use crate::Aws;
use crate::account::Memo;
use crate::cluster::addons::Groundwork;
use crate::cluster::draft::{Draft, Surveys};
use crate::cluster::keys;
use crate::cluster::network::Layout;
use crate::cluster::nodes::Ground;
use crate::eks::Cluster;
use crate::iam::{InstanceProfile, Role, name_in};
use crate::nodes::{NodeAccess, policy_for};

/// What it takes to make one group match its document.
pub struct Outline {
    /// The changes.
    pub plan: Plan<Aws>,
    /// The clients to make them with.
    pub aws: Aws,
    /// How the group stands before them.
    pub standing: GroupStanding,
    /// Its ties once they are made.
    pub ties: Ties,
    /// What is doubtful in the document.
    pub warnings: Diagnostics,
    /// What is to replace the nodes that the plan leaves outdated.
    pub strategy: Option<CustomStrategy>,
}

/// The cluster, which the graph refers to and asks nothing of.
struct AsItIs;

#[async_trait]
impl Desired for AsItIs {
    type Resource = Cluster;

    fn diff<'a>(&'a self, _: &mut Diff<'a, Cluster>) {}

    async fn create(&self, _: &Step<Aws>) -> Result<Cluster> {
        Err(Error::invalid("the controller makes no cluster"))
    }

    async fn update(&self, _: &Step<Aws>, _: &mut Cluster, _: &Edits) -> Result<()> {
        Ok(())
    }
}

impl Sighting {
    /// Plans a group. `spec` is what [`Self::read`] made of its document, and `others` are the ties of
    /// all other groups.
    pub async fn outline(
        &self,
        (document, spec): (&GroupDocument, &Spec),
        claims: &BTreeMap<Key, Claims>,
        others: &Ties,
        wishes: &Wishes,
    ) -> Result<Outline, Obstacle> {
        let group = document.name.full_name();
        let own = self.live.part(
            family(&group)
                .iter()
                .chain([&keys::cluster_key(&self.aws.cluster)]),
        );
        let mut spec = self.fitted(spec, document, &own);
        let mut heritage = Heritage::in_force(document, &spec, &self.cluster, &own);
        let mut surveys =
            Surveys::of_group(&self.aws, &spec.cluster, &own, self.vpc.as_str()).await?;
        if heritage.is_some() {
            surveys.trust_types();
        }
        let supplied = BTreeSet::from_iter(surveys.supplied_roles().map(|it| it.arn.clone()));
        let (aws, live) = self.around(&group, &supplied).await?;
        let aws = for_writing(aws, document, others, wishes);

        let plan_of = |spec: &Spec, heritage| {
            let draft = self.draft(&aws, spec, &surveys, &live, heritage);
            if !draft.errors.is_empty() {
                return Err(Obstacle::File(draft.errors.into_iter().collect()));
            }
            let plan = Plan::new(
                &draft.graph,
                &live,
                claims,
                scope_of(&group, &draft.graph, &live),
            );
            let outdated = draft.outdated.get(&group).cloned().unwrap_or_default();
            Ok((plan, outdated, draft.warnings, draft.grants.roles))
        };
        let mut strategy = hold_back_for_strategy(&mut spec);
        let mut planned = plan_of(&spec, heritage)?;
        // In both cases some nodes could not wait, so only a rollout can replace them.
        let moves = |plan: &Plan<Aws>| plan.changes().any(|it| it.touches("subnets"));
        if heritage.take_if(|_| moves(&planned.0)).is_some() {
            planned = plan_of(&spec, heritage)?;
        }
        if strategy
            .take_if(|_| {
                !planned.0.refusals().is_empty() || strands_nodes(&planned.0, &spec, &planned.1)
            })
            .is_some()
        {
            spec.cluster
                .node_groups
                .iter_mut()
                .flat_map(|it| &mut it.self_managed)
                .for_each(|it| it.replacement_locked = false);
            planned = plan_of(&spec, heritage)?;
        }
        let (plan, outdated, warnings, roles) = planned;
        ensure_unrefused(&plan, &spec)?;
        if strands_nodes(&plan, &spec, &outdated) {
            let field = format!("{}.iam", spec.cluster.node_groups[0].field);
            let message = "lock-upgrades keeps nodes that need the role which this would delete";
            let problem = spec.error_at(
                &field,
                message,
                "Remove the annotation, or undo the edit of the role.",
            );
            return Err(Obstacle::File(Diagnostics::from_iter([problem])));
        }
        ensure_roles_unshared(&plan, &live, others)?;
        let is_windows = |arn: &str| roles.get(name_in(arn)).is_some_and(|(_, it)| *it);
        Ok(Outline {
            standing: GroupStanding::of(&group, Some(&spec), &live, outdated, &supplied),
            ties: Ties {
                inherited: inherited_roles(&aws, &live),
                supplied: supplied
                    .iter()
                    .map(|arn| (arn.clone(), is_windows(arn)))
                    .collect(),
            },
            warnings: warnings.into_iter().collect(),
            plan,
            aws,
            strategy,
        })
    }

    /// Plans the removal of all that was made for a group alone.
    pub async fn outline_removal(
        &self,
        document: &GroupDocument,
        others: &Ties,
        wishes: &Wishes,
    ) -> Result<Outline> {
        let group = document.name.full_name();
        let (aws, live) = self.around(&group, &BTreeSet::new()).await?;
        let (outline, graph) = (for_writing(aws, document, others, wishes), Graph::default());
        let plan = Plan::new(
            &graph,
            &live,
            &BTreeMap::new(),
            scope_of(&group, &graph, &live),
        );
        ensure_roles_unshared(&plan, &live, others)?;
        removal(plan, outline, &group, &live)
    }

    /// Plans the removal of what was made for supplied roles that no group has any longer.
    pub async fn outline_release(
        &self,
        document: &GroupDocument,
        roles: &BTreeSet<String>,
    ) -> Result<Outline> {
        let group = document.name.full_name();
        let (aws, live) = self.around(&group, roles).await?;
        let scope = Scope::Keys(
            roles
                .iter()
                .flat_map(|it| shared_keys(name_in(it)))
                .collect(),
        );
        let plan = Plan::new(&Graph::default(), &live, &BTreeMap::new(), scope);
        removal(
            plan,
            for_writing(aws, document, &Ties::default(), &Wishes::default()),
            &group,
            &live,
        )
    }

    /// Gives the spec what the cluster is like, and the group what its caller adds.
    fn fitted(&self, spec: &Spec, document: &GroupDocument, live: &Inventory<Aws>) -> Spec {
        let mut spec = spec.clone();
        let file = &mut spec.cluster;
        file.network = Network::Existing(ExistingNetwork {
            vpc_id: Some(self.vpc.to_string()),
            cidr: None,
            public: Vec::new(),
            private: Vec::new(),
        });
        file.endpoint = self.cluster.access.clone();
        file.connectivity.ip_family = is_ipv6(&self.cluster).then_some(IpFamily::V6);
        for group in &mut file.node_groups {
            group.rollout = RolloutSettings {
                max_unavailable: group.rollout.max_unavailable,
                ..document.rollout.clone()
            };
            if let NodeRole::Managed(role) = &mut group.role {
                // One that was taken over keeps its name.
                role.name = live
                    .get::<Role>(&keys::node_role(&group.name))
                    .map(|it| it.name.clone());
            }
        }
        spec
    }

    fn draft<'a>(
        &self,
        aws: &'a Aws,
        spec: &'a Spec,
        surveys: &'a Surveys,
        live: &'a Inventory<Aws>,
        heritage: Option<Heritage>,
    ) -> Draft<'a> {
        let mut draft = Draft::empty(aws, spec, surveys, live, BTreeMap::new());
        let cluster = draft.graph.add(&aws.cluster, |_| AsItIs);
        let layout = Layout::around(&self.cluster, &self.vpc, &self.subnets);
        let ground = Ground {
            cluster: &cluster,
            groundwork: &Groundwork::default(),
            layout: &layout,
        };
        draft.add_fargate_profiles(&cluster, &layout);
        for group in &spec.cluster.node_groups {
            match heritage {
                Some(heritage) => draft.add_inherited(group, heritage.version, &ground),
                None => drop(draft.add_node_group(group, &ground)),
            }
        }
        draft
    }
}

/// Clients that read everything afresh, and drain as the document says.
pub(super) fn for_writing(
    mut aws: Aws,
    document: &GroupDocument,
    others: &Ties,
    wishes: &Wishes,
) -> Aws {
    (aws.memo, aws.sighting, aws.wishes) = (Memo::default(), None, wishes.clone());
    aws.budgets = if document.force {
        Budgets::Override
    } else {
        Budgets::Respect
    };
    let roles = others.supplied.iter().map(|(arn, is_windows)| {
        let role = name_in(arn);
        (role.to_owned(), (NodeAccess::name_for(role), *is_windows))
    });
    let policy = policy_for(&document.rollout, wishes, aws.budgets);
    aws.campaign = Arc::new(aws.campaign.joined_with(policy, roles.collect()));
    aws
}

/// Leaves outdated nodes to the group's own strategy, if it has one and they are not locked.
fn hold_back_for_strategy(spec: &mut Spec) -> Option<CustomStrategy> {
    let settings = spec
        .cluster
        .node_groups
        .first_mut()?
        .self_managed
        .as_mut()?;
    let strategy = settings
        .custom_strategy
        .clone()
        .filter(|_| !settings.replacement_locked)?;
    settings.replacement_locked = true;
    Some(strategy)
}

/// Whether the plan keeps outdated nodes and deletes their identity. The group's own comparison cannot
/// tell, where they came from a template version of instance-manager's.
fn strands_nodes(plan: &Plan<Aws>, spec: &Spec, outdated: &[MachineId]) -> bool {
    let mut settings = spec
        .cluster
        .node_groups
        .iter()
        .flat_map(|it| &it.self_managed);
    let is_identity = |kind: &str| [Role::KIND, InstanceProfile::KIND].contains(&kind);
    !outdated.is_empty()
        && settings.any(|it| it.replacement_locked)
        && plan
            .changes()
            .any(|it| it.action == Action::Delete && is_identity(&it.kind))
}

/// What groups share is in scope only while it is wanted, so no group's plan deletes it.
fn scope_of(group: &str, graph: &Graph<Aws>, live: &Inventory<Aws>) -> Scope {
    let family = family(group);
    let own = live.keys().filter(|key| {
        let original = Key::new(&key.kind, key.name.split('~').next().unwrap_or_default());
        keys::is_among(&original, &family)
    });
    let wanted = graph.keys().filter(|it| it.kind != Cluster::KIND);
    Scope::Keys(own.chain(wanted).cloned().collect())
}

fn removal(plan: Plan<Aws>, aws: Aws, group: &str, live: &Inventory<Aws>) -> Result<Outline> {
    if let Some(refusal) = plan.refusals().first() {
        return Err(Error::invalid(&refusal.message));
    }
    Ok(Outline {
        standing: GroupStanding::of(group, None, live, Vec::new(), &BTreeSet::new()),
        ties: Ties {
            inherited: inherited_roles(&aws, live),
            ..Ties::default()
        },
        warnings: Diagnostics::default(),
        strategy: None,
        plan,
        aws,
    })
}

fn inherited_roles(aws: &Aws, live: &Inventory<Aws>) -> BTreeSet<String> {
    let roles = live.all::<Role>().map(|(_, it)| it);
    roles
        .filter(|it| aws.is_outside_controllers_path(it.id().as_str()))
        .map(|it| it.name.clone())
        .collect()
}

fn ensure_unrefused(plan: &Plan<Aws>, spec: &Spec) -> Result<(), Obstacle> {
    let located = plan.refusals().iter().map(|it| {
        let field = keys::field_behind(&spec.cluster, &it.key, it.field.as_deref());
        spec.error_at(&field.unwrap_or_default(), &it.message, &it.remedy)
    });
    let problems = Diagnostics::from_iter(located);
    if problems.is_empty() {
        Ok(())
    } else {
        Err(Obstacle::File(problems))
    }
}

/// instance-manager lets one group name the role that it made for another.
fn ensure_roles_unshared(plan: &Plan<Aws>, live: &Inventory<Aws>, others: &Ties) -> Result<()> {
    let deleted = plan
        .changes()
        .filter(|it| it.action == Action::Delete && it.kind == Role::KIND);
    let mut roles = deleted.filter_map(|it| live.get::<Role>(&it.name));
    match roles.find(|it| others.supplied.contains_key(it.id().as_str())) {
        None => Ok(()),
        Some(role) => Err(Error::invalid(format!(
            "its role {} cannot go, because another group names it",
            role.name
        ))
        .remedy("Give that group another `roleName`, or none.")),
    }
}
