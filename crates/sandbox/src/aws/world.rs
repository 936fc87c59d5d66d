//! The account's state, and the view of it that a handler gets.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use super::autoscaling::AutoScaling;
use super::catalog::{Region, Supply};
use super::cloudformation::Stacks;
use super::ec2::Ec2;
use super::eks::{self, Eks};
use super::elb::Elb;
use super::iam::Iam;
use super::ids::Ids;
use super::kms::Kms;
use super::logs::Logs;
use super::quota::Quotas;
use super::s3::S3;
use super::sts::Sessions;
use super::{ACCOUNT, Settings};

type Event = Box<dyn FnOnce(&mut Scope) + Send>;
type Timeline = crate::timeline::Timeline<(&'static Region, Event)>;

/// Everything in the account.
pub(super) struct World {
    pub(super) timeline: Timeline,
    pub(super) quotas: Quotas,
    pub(super) supply: Supply,
    pub(super) iam: Iam,
    pub(super) sessions: Sessions,
    pub(super) s3: S3,
    ids: Ids,
    regions: BTreeMap<&'static str, Regional>,
}

#[derive(Default)]
struct Regional {
    ec2: Ec2,
    eks: Eks,
    autoscaling: AutoScaling,
    elb: Elb,
    kms: Kms,
    logs: Logs,
    stacks: Stacks,
}

/// One region's services, together with the global ones.
pub(super) struct Scope<'a> {
    pub(super) region: &'static Region,
    pub(super) now: SystemTime,
    pub(super) timeline: &'a mut Timeline,
    pub(super) ids: &'a mut Ids,
    pub(super) quotas: &'a Quotas,
    pub(super) supply: &'a Supply,
    pub(super) iam: &'a mut Iam,
    pub(super) sessions: &'a mut Sessions,
    pub(super) s3: &'a mut S3,
    pub(super) ec2: &'a mut Ec2,
    pub(super) eks: &'a mut Eks,
    pub(super) autoscaling: &'a mut AutoScaling,
    pub(super) elb: &'a mut Elb,
    pub(super) kms: &'a mut Kms,
    pub(super) logs: &'a mut Logs,
    pub(super) stacks: &'a mut Stacks,
    /// The access key that signed the request. Empty while an event plays.
    pub(super) access_key: &'a str,
}

impl World {
    pub(super) fn new(settings: Settings) -> Self {
        Self {
            timeline: Timeline::new(settings.epoch, settings.speed),
            quotas: Quotas::default(),
            supply: Supply::default(),
            iam: Iam::default(),
            sessions: Sessions::default(),
            s3: S3::default(),
            ids: Ids::new(settings.seed, settings.epoch),
            regions: BTreeMap::new(),
        }
    }

    pub(super) fn scope(&mut self, region: &'static Region) -> Scope<'_> {
        let Regional {
            ec2,
            eks,
            autoscaling,
            elb,
            kms,
            logs,
            stacks,
        } = self.regions.entry(region.name).or_default();
        Scope {
            region,
            now: self.timeline.now(),
            timeline: &mut self.timeline,
            ids: &mut self.ids,
            quotas: &self.quotas,
            supply: &self.supply,
            iam: &mut self.iam,
            sessions: &mut self.sessions,
            s3: &mut self.s3,
            ec2,
            eks,
            autoscaling,
            elb,
            kms,
            logs,
            stacks,
            access_key: "",
        }
    }

    pub(super) fn regions_in_use(&self) -> Vec<&'static Region> {
        self.regions
            .keys()
            .filter_map(|name| Region::named(name))
            .collect()
    }

    /// Plays each event that is due by `time`, at its own moment.
    pub(super) fn advance_to(&mut self, time: SystemTime) {
        while let Some((region, event)) = self.timeline.next_until(time) {
            event(&mut self.scope(region));
            self.settle();
        }
    }

    /// Draws the consequences of a change. IAM is global, so they may be in any region.
    pub(super) fn settle(&mut self) {
        for region in self.regions_in_use() {
            eks::settle(&mut self.scope(region));
        }
    }
}

impl Scope<'_> {
    /// Plays `event` in this region once one of the cloud's durations has passed.
    pub(super) fn after(
        &mut self,
        duration: Duration,
        event: impl FnOnce(&mut Scope) + Send + 'static,
    ) {
        self.timeline
            .schedule(duration, (self.region, Box::new(event)));
    }

    /// The moment at which one of the cloud's durations will have passed. The world settles then.
    pub(super) fn deadline(&mut self, duration: Duration) -> SystemTime {
        self.after(duration, |_| {});
        self.timeline.due(duration)
    }

    /// The ARN of a resource in this region.
    pub(super) fn arn(&self, service: &str, resource: &str) -> String {
        let (partition, region) = (self.region.partition(), self.region.name);
        format!("arn:{partition}:{service}:{region}:{ACCOUNT}:{resource}")
    }

    /// The ARN of a resource that has no region.
    pub(super) fn global_arn(&self, service: &str, resource: &str) -> String {
        format!(
            "arn:{}:{service}::{ACCOUNT}:{resource}",
            self.region.partition()
        )
    }
}
