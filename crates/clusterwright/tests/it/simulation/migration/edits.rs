//! The edits behind eksctl's commands.

use clusterwright_aws::Subject;
use clusterwright_lifecycle::{Approval, Failure, PlanDocument};
use serde_json::json;

use super::foreign::from_terraform;
use crate::simulation::world::{Run, World, fails_saying, file, group, lines, says};

impl Run {
    /// As `scale nodegroup` does for the first group of a list.
    async fn scale(&self, list: &str, size: u32) -> Result<PlanDocument, Failure> {
        let mut session = self.session("demo").await?;
        let mut edit = session.begin_edit().await?;
        let group = &mut edit.config[list][0];
        group["desiredCapacity"] = json!(size);
        let name = group["name"].as_str().unwrap().to_owned();
        edit.subjects.push(Subject::Group(name));
        let (input, review) = session.plan_edit(&edit).await?;
        session.apply(&input, &review, Approval::Reviewed).await
    }
}

#[tokio::test(start_paused = true)]
async fn an_edit_leaves_drift_elsewhere_and_a_file_that_undoes_it_says_so() {
    let mut file = file();
    file["managedNodeGroups"] = json!([group("first"), group("general")]);
    let world = World::with(&file).await;
    world.resize_by_hand(|it| it.max_size(9)).await;
    let scaled = world.run().scale("managedNodeGroups", 3).await.unwrap();
    assert_eq!(lines(&scaled), ["update node-group/first desiredCapacity"]);
    let plan = world.run().plan(&file).await.unwrap();
    assert_eq!(
        lines(&plan),
        [
            "update node-group/first desiredCapacity",
            "update node-group/general maxSize"
        ]
    );
    says(
        &plan.warnings,
        &["undoes revision 2", ": node-group/first. "],
    );
}

#[tokio::test(start_paused = true)]
async fn a_resize_never_carries_out_a_pending_replacement() {
    let world = from_terraform().await;
    let (mut stale, _) = world.run().export("demo").await.unwrap();
    stale["nodeGroups"][0]["instanceType"] = json!("c5.xlarge");
    says(
        world.run().adopt(&stale).await.unwrap().warnings,
        &["scaling-group/batch", "take nodes away"],
    );
    let writes = world.cloud_writes();
    for size in [2, 3] {
        fails_saying(
            world.run().scale("nodeGroups", size).await,
            &["pending change"],
        );
    }
    assert_eq!(world.cloud_writes(), writes);
}
