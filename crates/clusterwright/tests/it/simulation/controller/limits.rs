//! How much is replaced at once, and in what order.

use serde_json::json;

use super::{larger, merged, pool, sized};
use crate::simulation::world::{World, until};

const GROUPS: [&str; 3] = ["web", "api", "db"];

fn key(name: &str) -> String {
    format!("team/{name}")
}

impl World {
    async fn add_three_groups(&self) {
        self.add_ready(GROUPS.map(|it| merged(pool(&key(it), json!({})), sized(4))))
            .await;
        for name in GROUPS {
            self.deploy_in(name, 8, 4).await;
        }
    }

    /// Edits all three, and looks at the world twice a second until they are done.
    async fn roll_all(&self, mut look: impl FnMut()) {
        GROUPS.iter().for_each(|it| self.edit(&key(it), larger()));
        until(|| {
            look();
            GROUPS
                .iter()
                .all(|it| self.types_in(it) == ["m5.xlarge"; 4])
        })
        .await;
        self.assert_unharmed();
    }

    /// How many cordoned nodes still run a pod of the groups' workloads.
    fn draining(&self) -> usize {
        let hosts = GROUPS.map(|it| self.hosts_of(it)).concat();
        let nodes = self
            .nodes()
            .into_iter()
            .filter(|it| it["spec"]["unschedulable"] == true);
        nodes
            .filter(|it| hosts.iter().any(|host| it["metadata"]["name"] == **host))
            .count()
    }
}

#[tokio::test(start_paused = true)]
async fn the_cap_on_nodes_in_replacement_holds_over_all_groups() {
    for cap in [None, Some(1)] {
        let world = World::for_controller().await;
        let _replica = world.replica_with(|it| it.max_nodes_in_replacement = cap);
        world.add_three_groups().await;
        let mut most = 0;
        world.roll_all(|| most = most.max(world.draining())).await;
        assert!(
            most >= 1 && (most == 1) == cap.is_some(),
            "{most} under {cap:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn its_own_node_is_the_last_of_all() {
    let world = World::for_controller().await;
    let first = world.replica();
    world.add_three_groups().await;
    first.stop().await;
    let own = world.hosts_of("api").into_iter().min().unwrap();
    let _replica = world.replica_with(|it| it.node = Some(own.clone()));
    let mut serving_beside_it = None;
    world
        .roll_all(|| {
            let nodes = world.nodes();
            let is_cordoned = |it: &serde_json::Value| it["spec"]["unschedulable"] == true;
            if nodes
                .iter()
                .any(|it| it["metadata"]["name"] == own && is_cordoned(it))
            {
                let labels = nodes
                    .iter()
                    .filter(|it| !is_cordoned(it))
                    .map(|it| &it["metadata"]["labels"]);
                let old = labels.filter(|it| {
                    it["node.kubernetes.io/role"].is_string()
                        && it["node.kubernetes.io/instance-type"] == "m5.large"
                });
                serving_beside_it.get_or_insert(old.count());
            }
        })
        .await;
    assert_eq!(serving_beside_it, Some(0));
}
