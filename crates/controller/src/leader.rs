//! What the leader does: giving each group its task, its wishes and the drift checks.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use clusterwright_aws::Groups;
use clusterwright_engine::{Error, Pace, Result};
use clusterwright_lifecycle::{Keeper, Settings};
use futures::StreamExt;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use crate::Controller;
use crate::election::Fence;
use crate::group::{self, Commons, DriftCheck, Turns};
use crate::records::{ConfigMapStore, SoleWriter};
use crate::watch::{Impact, Nodes, Watched, news, relabel};
use crate::wish::{Rules, Wish};

/// How long rollouts get to put things back. The chart's grace period is longer.
const WINDING_DOWN: Duration = Duration::from_secs(75);
/// How soon a drift check that has failed is made again.
const RETRY: Duration = Duration::from_secs(30);

struct Leader<'a> {
    controller: &'a Controller,
    commons: Arc<Commons>,
    fence: Fence,
    watched: Watched,
    rules: Rules,
    /// A group's task ends after its sender has gone, and then says so with this key.
    wishes: HashMap<String, Option<watch::Sender<Wish>>>,
    groups: JoinSet<String>,
}

/// Leads until `shutdown`. Dropping it stops every task.
pub(crate) async fn lead(
    controller: &Controller,
    fence: Fence,
    shutdown: &CancellationToken,
) -> Result<()> {
    let Controller {
        aws,
        kubernetes,
        options,
        telemetry,
    } = controller;
    let (mut news, mut watched) = (news(kubernetes, options), Watched::default());
    let prepare = async {
        while !watched.is_complete()
            && let Some(item) = news.next().await
        {
            watched.take_in(item);
        }
        ensure_alone(&watched)?;
        open_keeper(controller).await
    };
    let Some(keeper) = shutdown.run_until_cancelled(prepare).await.transpose()? else {
        return Ok(());
    };
    let nodes_of =
        |watched: &Watched| Arc::new(Nodes::of(&watched.nodes.items, options.node.as_ref()));
    let commons = Arc::new(Commons {
        keeper,
        kubernetes: kubernetes.clone(),
        options: options.clone(),
        telemetry: telemetry.clone(),
        turns: Turns::new(options.max_workers),
        nodes: watch::Sender::new(nodes_of(&watched)),
        checks: watch::Sender::new(None),
        stop: shutdown.child_token(),
    });
    let mut leader = Leader {
        rules: Rules::of(&watched, aws.cluster(), options),
        commons: Arc::clone(&commons),
        wishes: HashMap::new(),
        groups: JoinSet::new(),
        controller,
        fence,
        watched,
    };
    leader.update_all();
    let _chores = leader.start_chores();

    // Nodes change in bursts, and each announcement wakes every group.
    let (mut announcements, mut has_node_news) = (interval(Duration::from_secs(1)), false);
    announcements.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let outcome = loop {
        tokio::select! {
            () = shutdown.cancelled() => break Ok(()),
            Some(item) = news.next() => match leader.watched.take_in(item) {
                Impact::Group(key) => leader.update(&key),
                Impact::AllGroups => leader.update_all(),
                Impact::Nodes => has_node_news = true,
                Impact::Nothing => if let Err(error) = ensure_alone(&leader.watched) {
                    break Err(error);
                },
            },
            _ = announcements.tick(), if has_node_news => {
                has_node_news = false;
                commons.nodes.send_replace(nodes_of(&leader.watched));
            }
            Some(ended) = leader.groups.join_next() => match ended {
                Ok(key) => leader.succeed(&key),
                Err(panic) => break Err(Error::invalid(format!("a group's task has crashed: {panic}"))),
            },
        }
    };
    tracing::info!("stopping");
    commons.stop.cancel();
    _ = timeout(WINDING_DOWN, async {
        while leader.groups.join_next().await.is_some() {}
    })
    .await;
    outcome
}

impl Leader<'_> {
    fn update_all(&mut self) {
        self.rules = Rules::of(
            &self.watched,
            self.controller.aws.cluster(),
            &self.controller.options,
        );
        let known = self
            .wishes
            .keys()
            .filter(|it| !self.watched.groups.items.contains_key(*it));
        for key in Vec::from_iter(known.chain(self.watched.groups.items.keys()).cloned()) {
            self.update(&key);
        }
    }

    fn update(&mut self, key: &str) {
        let wish = self
            .watched
            .groups
            .items
            .get(key)
            .map(|it| self.rules.wish(it, &self.watched));
        match (self.wishes.get_mut(key), wish) {
            (Some(Some(sender)), Some(wish))
                if sender.borrow().resource.uid == wish.resource.uid =>
            {
                sender.send_if_modified(|known| !std::mem::replace(known, wish).is_like(known));
            }
            // A namesake waits for the task to end, as a group must have only one.
            (Some(sender), _) => *sender = None,
            (None, Some(wish)) if !self.commons.stop.is_cancelled() => {
                let (sender, wishes) = watch::channel(wish);
                self.wishes.insert(key.to_owned(), Some(sender));
                let (commons, fence, key) = (
                    Arc::clone(&self.commons),
                    self.fence.clone(),
                    key.to_owned(),
                );
                self.groups.spawn(async move {
                    fence.guard(group::tend(commons, wishes)).await;
                    key
                });
            }
            (None, _) => {}
        }
    }

    fn succeed(&mut self, key: &str) {
        self.wishes.remove(key);
        self.controller.telemetry.forget(key);
        self.update(key);
    }

    fn start_chores(&self) -> JoinSet<()> {
        let (mut chores, commons) = (JoinSet::new(), &self.commons);
        chores.spawn(check_drift(Arc::clone(commons)));
        if commons.options.relabels_nodes {
            chores.spawn(relabel(
                commons.kubernetes.clone(),
                commons.nodes.subscribe(),
            ));
        }
        chores
    }
}

/// Reads the cloud once for all groups, at every interval.
async fn check_drift(commons: Arc<Commons>) {
    loop {
        let (began, mut pause) = (Instant::now(), commons.options.drift_interval);
        // Two readings at once would take twice the memory.
        commons.checks.send_if_modified(|last| {
            *last = last.take().map(|_| {
                Arc::new(DriftCheck {
                    began,
                    sighting: None,
                })
            });
            false
        });
        let sighting = commons.keeper.sight_all().await;
        commons.telemetry.note_drift_check(sighting.is_ok());
        if let Err(error) = &sighting {
            tracing::warn!(%error, "the drift check has failed");
            pause = pause.min(began.elapsed() + RETRY);
        }
        commons.checks.send_replace(Some(Arc::new(DriftCheck {
            began,
            sighting: sighting.ok(),
        })));
        sleep_until(began + pause).await;
    }
}

async fn open_keeper(
    Controller {
        aws,
        kubernetes,
        options,
        ..
    }: &Controller,
) -> Result<Keeper> {
    let pace = Pace::retrying();
    let store = loop {
        match ConfigMapStore::open(kubernetes, &options.namespace).await {
            Err(_) if pace.waited() < RETRY => pace.pause().await,
            opened => break opened?,
        }
    };
    let mut settings = Settings::default();
    (settings.clock, settings.timeout) = (options.clock, options.timeout);
    settings.command = "clusterwright controller".to_owned();
    settings.host = Arc::new(SoleWriter(options.name.clone()));
    settings.wishes.last_node.clone_from(&options.node);
    let groups = Groups::new(
        aws.clone(),
        kubernetes.clone(),
        options.max_nodes_in_replacement,
    );
    Keeper::open(groups, Arc::new(store), settings).await
}

fn ensure_alone(watched: &Watched) -> Result<()> {
    let Some((namespace, name)) = watched
        .rivals
        .items
        .keys()
        .find_map(|it| it.split_once('/'))
    else {
        return Ok(());
    };
    Err(Error::invalid(format!(
        "instance-manager runs in this cluster, as the Deployment {namespace}/{name}, and the two would undo each other's changes"
    ))
    .remedy(format!("Stop it with `kubectl scale -n {namespace} deployment/{name} --replicas 0`. Its groups keep running.")))
}
