//! Auto Scaling, as managed node groups expose it.

use std::time::Duration;

use serde_json::json;
use tokio::time::advance;

use super::client::Client;

const SETTLE: Duration = Duration::from_secs(180);

pub(super) async fn a_group_follows_its_scaling_group(aws: Client) {
    let cluster = aws.cluster(json!({})).await;
    cluster.add_group("g", json!({})).await;
    let name = cluster.group("g")["resources"]["autoScalingGroups"][0]["name"]
        .as_str()
        .unwrap()
        .to_owned();
    let call = |call: &str| {
        aws.query(
            "autoscaling",
            &format!("{call}&AutoScalingGroupName={name}"),
        )
    };
    let terminate = |id: &str| {
        aws.query("autoscaling", &format!("TerminateInstanceInAutoScalingGroup&InstanceId={id}&ShouldDecrementDesiredCapacity=true"))
    };
    let first = cluster.instances();
    terminate(&first[0]).ok();
    terminate(&first[0]).fails("ScalingActivityInProgress");
    terminate(&first[1]).fails("violate group's min size");
    assert_eq!(cluster.group("g")["scalingConfig"]["desiredSize"], 1);

    // An instance that is terminated behind the group's back is replaced, once launches may happen.
    call("SuspendProcesses&ScalingProcesses.member.1=Launch").ok();
    aws.ec2(&format!("TerminateInstances&InstanceId.1={}", first[1]))
        .ok();
    advance(SETTLE).await;
    assert_eq!(cluster.machines(), []);
    let dead = aws.ec2(&format!("DescribeInstances&InstanceId.1={}", first[1]));
    assert_eq!(
        dead.text("/reservationSet/0/instancesSet/0/instanceState/name"),
        "terminated"
    );
    call("ResumeProcesses").ok();
    advance(SETTLE).await;
    let replacement = cluster.instances();
    assert_eq!(
        call("DescribeScalingActivities").text("/Activities/0/Description"),
        format!("Launching a new EC2 instance: {}", replacement[0])
    );

    call("SetDesiredCapacity&DesiredCapacity=5").fails("must be between");
    call("UpdateAutoScalingGroup&MinSize=3").ok();
    advance(SETTLE).await;
    assert_eq!(cluster.machines().len(), 3);
    call(&format!(
        "SetInstanceProtection&InstanceIds.member.1={}&ProtectedFromScaleIn=true",
        replacement[0]
    ))
    .ok();
    call("UpdateAutoScalingGroup&MinSize=0").ok();
    call("SetDesiredCapacity&DesiredCapacity=0").ok();
    advance(SETTLE).await;
    assert_eq!(cluster.instances(), replacement);

    let tag = format!(
        "Tags.member.1.ResourceType=auto-scaling-group&Tags.member.1.ResourceId={name}&Tags.member.1.Key=team"
    );
    let search = "DescribeAutoScalingGroups&Filters.member.1.Name=tag:team&Filters.member.1.Values.member.1=a";
    aws.query(
        "autoscaling",
        &format!(
            "CreateOrUpdateTags&{tag}&Tags.member.1.Value=a&Tags.member.1.PropagateAtLaunch=true"
        ),
    )
    .ok();
    assert_eq!(
        aws.query("autoscaling", search)
            .text("/AutoScalingGroups/0/Instances/0/LifecycleState"),
        "InService"
    );
    aws.query("autoscaling", &format!("DeleteTags&{tag}")).ok();
    assert_eq!(
        aws.query("autoscaling", search).count("/AutoScalingGroups"),
        0
    );
}
