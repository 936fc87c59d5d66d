//! What a group launches, and where.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_autoscaling::operation::update_auto_scaling_group::builders::UpdateAutoScalingGroupFluentBuilder as Update;
use aws_sdk_autoscaling::types::{
    self, InstancesDistribution, LaunchTemplateOverrides, LaunchTemplateSpecification,
    MixedInstancesPolicy,
};
use clusterwright_engine::{Diff, Id};
use clusterwright_spec::MixedInstances;

use super::{Instance, ScalingGroup};
use crate::ec2::launch_template::SpotShare;
use crate::ec2::{Content, LaunchTemplate, Subnet};

const LOWEST_PRICE: &str = "lowest-price";
/// The one spot strategy that heeds the order of the types.
const PRIORITISED: &str = "capacity-optimized-prioritized";

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Launch {
    /// Absent while the group uses a launch configuration.
    pub(crate) template: Option<Id<LaunchTemplate>>,
    /// A number, unless someone has set `$Latest` or `$Default`.
    pub(crate) version: Option<String>,
    pub(crate) mix: Option<Mix>,
    pub(crate) subnets: BTreeSet<Id<Subnet>>,
}

/// A mixed instances policy, with Auto Scaling's defaults filled in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Mix {
    /// Most preferred first.
    pub(crate) types: Vec<String>,
    /// For every type, or for none.
    pub(crate) weights: BTreeMap<String, u32>,
    pub(crate) on_demand_base: u32,
    pub(crate) on_demand_percent: u32,
    pub(crate) spot_strategy: String,
    pub(crate) spot_pools: Option<u32>,
    pub(crate) max_price: Option<String>,
}

impl Launch {
    pub(super) fn read(group: &types::AutoScalingGroup) -> Self {
        let policy = group.mixed_instances_policy();
        let template = (group.launch_template())
            .or_else(|| policy?.launch_template()?.launch_template_specification());
        let subnets = group.vpc_zone_identifier().unwrap_or_default().split(',');
        Self {
            template: template.and_then(|it| it.launch_template_id()).map(Id::new),
            version: template.and_then(|it| it.version.clone()),
            mix: policy.map(Mix::read),
            subnets: subnets
                .map(str::trim)
                .filter(|it| !it.is_empty())
                .map(Id::new)
                .collect(),
        }
    }

    pub(crate) fn version_number(&self) -> Option<i64> {
        self.version.as_ref()?.parse().ok()
    }

    pub(super) fn diff(&self, diff: &mut Diff<'_, ScalingGroup>) {
        diff.field("launchTemplate", self.template.clone(), |it| {
            it.launch.template.clone()
        });
        diff.field("launchTemplateVersion", self.version.clone(), |it| {
            it.launch.version.clone()
        });
        if self.template.is_some() {
            diff.field("launchConfiguration", None, |it| {
                it.launch_configuration.as_ref()
            });
        }
        diff.field("subnets", self.subnets.clone(), |it| {
            it.launch.subnets.clone()
        });
        let live = diff.live().and_then(|it| it.launch.mix.as_ref());
        let mut field = |name, read: fn(&Mix) -> serde_json::Value| {
            diff.field(name, self.mix.as_ref().map(read), |_| live.map(read));
        };
        field("instanceTypes", |it| it.types.clone().into());
        field("weights", |it| {
            serde_json::json!(Some(&it.weights).filter(|it| !it.is_empty()))
        });
        field("onDemandBaseCapacity", |it| it.on_demand_base.into());
        field("onDemandPercentage", |it| it.on_demand_percent.into());
        field("spotAllocationStrategy", |it| {
            it.spot_strategy.clone().into()
        });
        field("spotInstancePools", |it| it.spot_pools.into());
        field("maxPrice", |it| it.max_price.clone().into());
    }

    /// Auto Scaling refuses weights that leave out the type of a running instance, so those types
    /// stay, in last place, until their instances have gone.
    pub(super) fn beside(&self, instances: &[Instance]) -> Self {
        let mut launch = self.clone();
        if let Some(mix) = launch.mix.as_mut().filter(|it| !it.weights.is_empty()) {
            for instance in instances {
                if !mix.types.contains(&instance.instance_type) {
                    mix.types.push(instance.instance_type.clone());
                    mix.weights
                        .insert(instance.instance_type.clone(), instance.weight);
                    (mix.spot_strategy, mix.spot_pools) = (PRIORITISED.to_owned(), None);
                }
            }
        }
        launch
    }

    /// What the group launched before it was switched to this, as far as the template version of
    /// that time and the outdated machines tell.
    pub(super) fn before(&self, (number, version): (i64, &Content), old: &[&Instance]) -> Self {
        let subnets =
            BTreeSet::from_iter(old.iter().filter_map(|it| it.subnet.as_ref()).map(Id::new));
        // Auto Scaling refuses a mix whose template asks for spot instances itself.
        let mix = self.mix.as_ref().filter(|_| version.spot_price.is_none());
        Self {
            template: self.template.clone(),
            version: Some(number.to_string()),
            mix: mix.map(|it| it.over(old, version.machine.spot)),
            subnets: if subnets.is_subset(&self.subnets) {
                self.subnets.clone()
            } else {
                subnets
            },
        }
    }

    /// What a machine of this type counts for.
    pub(super) fn weight_of(&self, instance_type: &str) -> u32 {
        let weight = self
            .mix
            .as_ref()
            .and_then(|it| it.weights.get(instance_type));
        weight.copied().unwrap_or(1)
    }

    /// Absent if the mix, or the lack of one, asks for no spot instance.
    pub(crate) fn spot_share(&self) -> Option<SpotShare> {
        let mix = self.mix.as_ref().filter(|it| it.on_demand_percent < 100)?;
        Some(SpotShare {
            on_demand_base: mix.on_demand_base,
            on_demand_percent: mix.on_demand_percent,
        })
    }

    /// The template or the policy, since a request takes only one of them.
    pub(super) fn to_sdk(
        &self,
    ) -> (
        Option<LaunchTemplateSpecification>,
        Option<MixedInstancesPolicy>,
    ) {
        let template = LaunchTemplateSpecification::builder()
            .set_launch_template_id(self.template.as_ref().map(String::from))
            .set_version(self.version.clone())
            .build();
        match &self.mix {
            None => (Some(template), None),
            Some(mix) => (None, Some(mix.to_sdk(template))),
        }
    }

    pub(super) fn subnet_list(&self) -> String {
        Vec::from_iter(self.subnets.iter().map(Id::as_str)).join(",")
    }

    pub(super) fn set_in(&self, update: Update) -> Update {
        let (template, policy) = self
            .template
            .as_ref()
            .map_or((None, None), |_| self.to_sdk());
        update
            .set_launch_template(template)
            .set_mixed_instances_policy(policy)
            .vpc_zone_identifier(self.subnet_list())
    }
}

impl Mix {
    pub(crate) fn new(types: Vec<String>, policy: &MixedInstances) -> Self {
        Self {
            types,
            weights: policy.weights.clone(),
            on_demand_base: policy.on_demand_base,
            on_demand_percent: policy.on_demand_percent,
            spot_strategy: policy.spot_strategy.clone(),
            spot_pools: policy.spot_pools,
            max_price: policy.max_price.clone(),
        }
    }

    /// The same policy with this share, and over the instances' types if it lacks any of them.
    fn over(&self, instances: &[&Instance], share: Option<SpotShare>) -> Self {
        let mut mix = Self {
            on_demand_base: share.map_or(0, |it| it.on_demand_base),
            on_demand_percent: share.map_or(100, |it| it.on_demand_percent),
            ..self.clone()
        };
        let weights = BTreeMap::from_iter(
            instances
                .iter()
                .map(|it| (it.instance_type.clone(), it.weight)),
        );
        // With weights, the old types are still listed, after the new ones.
        let is_weighted = !self.weights.is_empty();
        if !weights.is_empty() && (is_weighted || weights.keys().any(|it| !self.types.contains(it)))
        {
            mix.types = weights.keys().cloned().collect();
            mix.weights = if is_weighted {
                weights
            } else {
                BTreeMap::new()
            };
        }
        mix
    }

    fn read(policy: &MixedInstancesPolicy) -> Self {
        let overrides = policy
            .launch_template()
            .map_or(&[][..], |it| it.overrides());
        let weight = |it: &LaunchTemplateOverrides| {
            it.instance_type
                .clone()
                .zip(it.weighted_capacity()?.parse().ok())
        };
        let shares = policy.instances_distribution();
        let number = |read: fn(&InstancesDistribution) -> Option<i32>, default| {
            shares.and_then(read).map_or(default, i32::unsigned_abs)
        };
        let strategy = shares
            .and_then(|it| it.spot_allocation_strategy())
            .unwrap_or(LOWEST_PRICE);
        Self {
            types: overrides
                .iter()
                .filter_map(|it| it.instance_type.clone())
                .collect(),
            weights: overrides.iter().filter_map(weight).collect(),
            on_demand_base: number(|it| it.on_demand_base_capacity, 0),
            on_demand_percent: number(|it| it.on_demand_percentage_above_base_capacity, 100),
            spot_pools: (strategy == LOWEST_PRICE).then(|| number(|it| it.spot_instance_pools, 2)),
            spot_strategy: strategy.to_owned(),
            max_price: shares
                .and_then(|it| it.spot_max_price.clone())
                .filter(|it| !it.is_empty()),
        }
    }

    fn to_sdk(&self, template: LaunchTemplateSpecification) -> MixedInstancesPolicy {
        let overrides = self.types.iter().map(|name| {
            LaunchTemplateOverrides::builder()
                .instance_type(name)
                .set_weighted_capacity(self.weights.get(name).map(u32::to_string))
                .build()
        });
        let template = types::LaunchTemplate::builder()
            .launch_template_specification(template)
            .set_overrides(Some(overrides.collect()));
        let shares = InstancesDistribution::builder()
            .on_demand_base_capacity(self.on_demand_base.cast_signed())
            .on_demand_percentage_above_base_capacity(self.on_demand_percent.cast_signed())
            .spot_allocation_strategy(&self.spot_strategy)
            .set_spot_instance_pools(self.spot_pools.map(u32::cast_signed))
            // An empty text clears the price. Leaving it out would keep the old one.
            .spot_max_price(self.max_price.clone().unwrap_or_default());
        MixedInstancesPolicy::builder()
            .launch_template(template.build())
            .instances_distribution(shares.build())
            .build()
    }
}
