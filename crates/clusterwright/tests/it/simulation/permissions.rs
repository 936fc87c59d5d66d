//! The printed policies, with the sandbox enforcing them. `compatibility::examples` runs under them too.

use std::time::Duration;

use aws_sdk_sts::config::{Credentials, SharedCredentialsProvider};
use clusterwright_aws::{Grantee, Permissions};
use serde_json::{Value, json};

use super::everything::the_rest;
use super::kubeadm::{Cloud, Farm, with_pool};
use super::nodes::{retyped, workers};
use super::upgrades::mixed;
use super::world::{Run, World, fails_saying, file, input, lines, pass};

const ROLE: &str = "operator";
/// How many characters IAM allows a role's inline policies.
const INLINE_POLICY_LIMIT: usize = 10_240;
const MANAGED_POLICY_LIMIT: usize = 6144;

/// A role's session, which may do what its one policy says.
pub struct Operator {
    iam: aws_sdk_iam::Client,
    keys: SharedCredentialsProvider,
}

pub fn permissions(file: &Value) -> Permissions {
    let mut grantee = Grantee::default();
    grantee.account = Some("111122223333".to_owned());
    Permissions::of(&input(file).spec, &grantee).unwrap()
}

impl Operator {
    pub async fn of(world: &World) -> Self {
        let trust = json!({"Statement": {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": "111122223333"}}});
        let iam = world.iam();
        let create = iam
            .create_role()
            .role_name(ROLE)
            .assume_role_policy_document(trust.to_string());
        let arn = create
            .max_session_duration(43_200)
            .send()
            .await
            .unwrap()
            .role
            .unwrap()
            .arn;
        pass(Duration::from_secs(15)).await;
        let assume = aws_sdk_sts::Client::new(&world.config())
            .assume_role()
            .role_arn(arn);
        let keys = assume
            .role_session_name("test")
            .duration_seconds(43_200)
            .send()
            .await
            .unwrap()
            .credentials
            .unwrap();
        let keys = Credentials::new(
            keys.access_key_id,
            keys.secret_access_key,
            Some(keys.session_token),
            None,
            "dummy",
        );
        Self {
            iam,
            keys: SharedCredentialsProvider::new(keys),
        }
    }

    /// Makes this the role's only policy, and the run the role's.
    pub async fn under(&self, policy: &Value, mut run: Run) -> Run {
        assert!(policy.to_string().len() <= INLINE_POLICY_LIMIT);
        let put = self
            .iam
            .put_role_policy()
            .role_name(ROLE)
            .policy_name("printed");
        put.policy_document(policy.to_string())
            .send()
            .await
            .unwrap();
        pass(Duration::from_secs(15)).await;
        run.config = run
            .config
            .to_builder()
            .credentials_provider(self.keys.clone())
            .build();
        run
    }
}

/// Applies each file under the policy that was printed for the first, and destroys the cluster.
async fn live_under_policy(world: &World, files: &[Value]) {
    let (operator, printed) = (Operator::of(world).await, permissions(&files[0]));
    let before = world.kinds();
    for file in files {
        let run = operator.under(&printed.lifecycle, world.run_for(240)).await;
        let applied = run.apply(file).await.unwrap_or_else(|it| panic!("{it}"));
        assert!(!applied.changes.is_empty());
        let run = operator.under(&printed.read_only, world.run()).await;
        let plan = run.plan(file).await.unwrap_or_else(|it| panic!("{it}"));
        assert_eq!((lines(&plan), &plan.unknown), (vec![], &vec![]));
    }
    let (run, input) = (
        operator.under(&printed.lifecycle, world.run_for(240)).await,
        input(&files[0]),
    );
    let session = run.session_for(&input).await.unwrap();
    session
        .destroy(&session.plan_destroy().await.unwrap())
        .await
        .unwrap_or_else(|it| panic!("{it}"));
    assert_eq!(
        Vec::from_iter(world.kinds().into_iter().filter(|it| *it != "bucket")),
        before
    );
}

#[tokio::test(start_paused = true)]
async fn everything_is_made_taken_away_and_added_again() {
    let world = World::with_key().await;
    live_under_policy(&world, &[world.everything(), file(), world.everything()]).await;
}

#[tokio::test(start_paused = true)]
async fn a_private_ipv6_cluster_lives() {
    live_under_policy(&World::empty(), &[the_rest()]).await;
}

#[tokio::test(start_paused = true)]
async fn nodes_are_replaced_and_the_network_is_changed() {
    let mut changed = retyped(&workers(2));
    changed["vpc"] = json!({"nat": {"gateway": "HighlyAvailable"}});
    changed["metadata"]["tags"] = json!({"owner": "someone"});
    live_under_policy(&World::empty(), &[workers(2), changed, workers(1)]).await;
}

#[tokio::test(start_paused = true)]
async fn a_cluster_is_upgraded() {
    live_under_policy(&World::empty(), &[mixed("1.33"), mixed("1.34")]).await;
}

#[tokio::test(start_paused = true)]
async fn a_self_managed_cluster_lives() {
    let (farm, file) = (Farm::empty(Cloud::Ec2), Cloud::Ec2.file());
    let bigger = json!({"machineType": Cloud::Ec2.bigger()});
    let grown = Cloud::Ec2.file_with(json!({"controlPlane": bigger}));
    live_under_policy(
        &farm.world,
        &[file, grown.clone(), with_pool(&grown, bigger)],
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_missing_action_is_named_and_the_run_goes_on_once_it_is_given() {
    let world = World::empty();
    let (operator, policy) = (Operator::of(&world).await, permissions(&file()).lifecycle);
    assert!(policy.to_string().len() <= MANAGED_POLICY_LIMIT);
    for action in ["ec2:CreateNatGateway", "eks:CreateNodegroup"] {
        let lacking =
            serde_json::from_str(&policy.to_string().replace(action, "ec2:DescribeVpcs")).unwrap();
        fails_saying(
            operator
                .under(&lacking, world.run())
                .await
                .apply(&file())
                .await,
            &[action],
        );
    }
    operator
        .under(&policy, world.run())
        .await
        .apply(&file())
        .await
        .unwrap();
}

#[tokio::test(start_paused = true)]
async fn the_policies_reach_no_further() {
    let world = World::with(&file()).await;
    let (operator, writes) = (Operator::of(&world).await, permissions(&file()));
    let reviewer = operator.under(&writes.read_only, world.run()).await;
    fails_saying(reviewer.destroy("demo").await, &["s3:PutObject"]);

    let mut other = file();
    other["metadata"]["name"] = json!("other");
    let neighbour = operator
        .under(&permissions(&other).lifecycle, world.run())
        .await;
    let deletion = aws_sdk_eks::Client::new(&neighbour.config)
        .delete_nodegroup()
        .cluster_name("demo")
        .nodegroup_name("general");
    assert!(format!("{:?}", deletion.send().await.unwrap_err()).contains("eks:DeleteNodegroup"));
    let deletion = aws_sdk_ec2::Client::new(&neighbour.config)
        .delete_nat_gateway()
        .nat_gateway_id(&world.all("natgateway")[0].id);
    assert!(format!("{:?}", deletion.send().await.unwrap_err()).contains("ec2:DeleteNatGateway"));
}
