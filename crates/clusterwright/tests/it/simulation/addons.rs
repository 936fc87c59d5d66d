//! Addons that a file lists.

use std::time::Duration;

use serde_json::{Value, json};

use super::world::{World, fails_saying, file, pass, says};
use super::yaml::with;
use clusterwright_engine::Event;

const EBS: &str = "addon/aws-ebs-csi-driver";

fn listing(addons: &str) -> Value {
    with(
        &file(),
        &format!("{{iam: {{withOIDC: true}}, addons: [{addons}]}}"),
    )
}

impl World {
    fn version_of(&self, key: &str) -> String {
        self.get(key).detail["addonVersion"]
            .as_str()
            .unwrap()
            .to_owned()
    }
}

#[tokio::test(start_paused = true)]
async fn an_addon_is_added_edited_repaired_and_removed() {
    let world = World::with(&listing("")).await;
    let first =
        listing("{name: aws-ebs-csi-driver, configurationValues: 'controller: {replicaCount: 1}'}");
    assert_eq!(
        world.apply(&first).await,
        [
            "create iam-role/addon-aws-ebs-csi-driver",
            "create addon/aws-ebs-csi-driver"
        ]
    );
    says(
        world.get(EBS),
        &["ACTIVE", "replicaCount", "addon-aws-ebs-csi-driver"],
    );
    says(
        world.get("iam-role/addon-aws-ebs-csi-driver"),
        &[
            "AmazonEBSCSIDriverPolicy",
            "kube-system:ebs-csi-controller-sa",
        ],
    );

    let respelled = listing(
        r#"{name: aws-ebs-csi-driver, configurationValues: '{"controller": {"replicaCount": 1}}'}"#,
    );
    assert_eq!(world.plan(&respelled).await, [""; 0]);
    let second =
        listing("{name: aws-ebs-csi-driver, version: latest, resolveConflicts: overwrite}");
    world.apply(&second).await;
    let latest = world.version_of(EBS);
    assert!(latest.ends_with("eksbuild.10"), "{latest}");
    says(
        world.get(EBS),
        &["addon-aws-ebs-csi-driver", r#""configurationValues":"{}""#],
    );

    // This also takes its role away.
    let update = world
        .eks()
        .update_addon()
        .cluster_name("demo")
        .addon_name("aws-ebs-csi-driver");
    update
        .addon_version(latest.replace(".10", ".9"))
        .send()
        .await
        .unwrap();
    pass(Duration::from_mins(2)).await;
    assert_eq!(
        world.apply(&second).await,
        [format!("update {EBS} version serviceAccountRole")]
    );
    assert_eq!(world.version_of(EBS), latest);

    assert_eq!(
        world.apply(&listing("")).await,
        [
            "delete addon/aws-ebs-csi-driver",
            "delete iam-role/addon-aws-ebs-csi-driver"
        ]
    );
    world.destroy_all().await;
}

#[tokio::test(start_paused = true)]
async fn a_version_is_resolved_once_even_for_the_recommended_identity() {
    let agent = "{name: eks-pod-identity-agent}";
    let file = listing(&format!(
        "{agent}, {{name: aws-ebs-csi-driver, version: latest, useDefaultPodIdentityAssociations: true}}"
    ));
    let world = World::with(&file).await;
    assert!(world.version_of(EBS).ends_with("eksbuild.10"));
    says(
        world.all("pod-identity-association"),
        &["ebs-csi-controller-sa", "addon-aws-ebs-csi-driver"],
    );

    // As if `latest` had meant an earlier build when the addon was made.
    let earlier = world.version_of(EBS).replace(".10", ".9");
    let mut exact = file.clone();
    exact["addons"][1]["version"] = json!(earlier);
    world.apply(&exact).await;
    let pin = world
        .eks()
        .tag_resource()
        .resource_arn(world.get(EBS).detail["addonArn"].as_str().unwrap());
    pin.tags("clusterwright.io/version", format!("latest={earlier}"))
        .send()
        .await
        .unwrap();
    world.lose_the_record().await;
    assert_eq!(world.plan(&file).await, [""; 0]);

    let mut run = world.run();
    run.settings.wishes.update_addons = true;
    run.apply(&file).await.unwrap();
    assert!(world.version_of(EBS).ends_with("eksbuild.10"));
    assert_eq!(world.plan(&file).await, [""; 0]);
    world.destroy_all().await;
}

#[tokio::test(start_paused = true)]
async fn addons_come_before_or_after_the_nodes_as_they_need() {
    let world = World::empty();
    let run = world.run();
    run.apply(&listing(
        "{name: aws-ebs-csi-driver}, {name: eks-pod-identity-agent}",
    ))
    .await
    .unwrap();
    let events = run.events();
    let nodes = events
        .iter()
        .position(|it| matches!(it, Event::Finished(key, ..) if key.kind == "node-group"));
    let started = |name| {
        events
            .iter()
            .position(|it| matches!(it, Event::Started(key, _) if key.name == name))
    };
    for early in ["eks-pod-identity-agent", "vpc-cni", "kube-proxy", "coredns"] {
        assert!(started(early).unwrap() < nodes.unwrap(), "{early}");
    }
    assert!(started("aws-ebs-csi-driver") > nodes && started("metrics-server") > nodes);
}

#[tokio::test(start_paused = true)]
async fn what_eks_does_not_offer_is_refused_at_its_line() {
    for (addon, parts) in [
        ("{name: nonsense}", ["addons[0].name", "no addon nonsense"]),
        (
            "{name: coredns, version: '9.9'}",
            ["addons[0].version", "eksbuild"],
        ),
        (
            "{name: coredns, owners: [aws-marketplace]}",
            ["addons[0].name", "`owners`"],
        ),
    ] {
        let session = World::empty().run();
        let clusterwright_lifecycle::Failure::File(problems) =
            session.plan(&listing(addon)).await.unwrap_err()
        else {
            panic!("{addon}")
        };
        says(problems, &parts);
    }
}

#[tokio::test(start_paused = true)]
async fn someone_elses_addon_is_not_taken_over() {
    let world = World::with(&listing("")).await;
    let create = world.eks().create_addon().cluster_name("demo");
    create
        .addon_name("aws-ebs-csi-driver")
        .send()
        .await
        .unwrap();
    assert_eq!(world.plan(&listing("")).await, [""; 0]);
    fails_saying(
        world
            .run()
            .plan(&listing("{name: aws-ebs-csi-driver}"))
            .await,
        &["someone else", "clusterwright adopt"],
    );
}

#[tokio::test(start_paused = true)]
async fn a_secret_in_its_configuration_is_changed_and_never_shown() {
    let with_token = |token: &str| {
        let values = json!({"env": {"API_TOKEN": token}}).to_string();
        listing(&format!(
            "{{name: vpc-cni, configurationValues: '{values}'}}"
        ))
    };
    let world = World::with(&with_token("first-word")).await;
    let plan = json!(world.run().apply(&with_token("second-word")).await.unwrap());
    says(&plan, &["API_TOKEN", "(hidden, new)"]);
    assert!(!plan.to_string().contains("-word"));
    says(world.get("addon/vpc-cni"), &["second-word"]);
}

#[tokio::test(start_paused = true)]
async fn a_listed_association_outranks_the_recommended_one() {
    let addons = "{name: eks-pod-identity-agent}, {name: aws-ebs-csi-driver, useDefaultPodIdentityAssociations: true}";
    let own = "{namespace: kube-system, serviceAccountName: ebs-csi-controller-sa, wellKnownPolicies: {ebsCSIController: true}}";
    let both = with(
        &listing(addons),
        &format!("iam: {{podIdentityAssociations: [{own}]}}"),
    );
    let world = World::with(&both).await;
    assert_eq!(world.all("pod-identity-association").len(), 1);
    fails_saying(world.run().plan(&listing(addons)).await, &["in one apply"]);
}
