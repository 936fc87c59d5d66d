//! Field ownership, addons and Fargate, on one control plane.

use super::*;
use crate::kubernetes::scripted::fargate_profile;
use crate::provider::ManagedAddon;

#[tokio::test]
async fn eks_shares_a_cluster_with_its_users() {
    let Some((bed, tools)) = cluster().await else {
        return;
    };
    let kubectl = Kubectl(&bed, tools);
    kubectl
        .await_value("-n kube-system ds/aws-node", "{.status.numberReady}", "2")
        .await;
    apply::both_servers_agree(&bed).await;
    addons_keep_to_their_own_fields(&kubectl).await;
    fargate_takes_pods_that_fit_nowhere_else(&kubectl).await;
    bed.stop.cancel();
    bed.host.await.unwrap();
}

async fn addons_keep_to_their_own_fields(kubectl: &Kubectl<'_>) {
    let update = |revision, role: Option<&str>, overwrite| {
        kubectl.0.cloud.script().managed_addons = vec![ManagedAddon {
            name: "vpc-cni".into(),
            image_tag: None,
            role_arn: role.map(Into::into),
            configuration: String::new(),
            revision,
            overwrite,
        }];
    };
    for edit in [
        "annotate sa/aws-node theirs=1",
        "rollout restart ds/aws-node",
        r#"patch cm/amazon-vpc-cni -p {"data":{"enable-windows-ipam":"true"}}"#,
    ] {
        kubectl
            .expect(&format!("-n kube-system {edit}"), "ed\n")
            .await;
    }
    let objects = "-n kube-system sa/aws-node ds/aws-node cm/amazon-vpc-cni";
    let fields = concat!(
        r"{..annotations.theirs},{..annotations.eks\.amazonaws\.com/role-arn},",
        "{..data.enable-windows-ipam},{..metadata.generation},{..spec.serviceAccountName}"
    );
    update(0, Some("cni"), false);
    kubectl
        .await_value(objects, fields, "1,cni,true,2,aws-node")
        .await;
    tokio::time::timeout(Duration::from_secs(30), async {
        while kubectl.0.cloud.script().cni_roles.annotated.as_deref() != Some("cni") {
            tokio::time::sleep(TICK).await;
        }
    })
    .await
    .expect("the cloud hears of the CNI's role");
    update(1, None, true);
    kubectl
        .await_value(objects, fields, "1,,false,2,aws-node")
        .await;
}

async fn fargate_takes_pods_that_fit_nowhere_else(kubectl: &Kubectl<'_>) {
    let cloud = &kubectl.0.cloud;
    cloud.script().machines.clear();
    kubectl.await_value("nodes", "{..metadata.name}", "").await;
    kubectl
        .expect("run early --image=none -l app=web", "created")
        .await;
    kubectl
        .await_value("pod/early", "{..reason}", "Unschedulable")
        .await;
    // The agents must have seen that pod before they hear of the profile.
    tokio::time::sleep(4 * TICK).await;
    cloud.script().fargate_profiles = vec![fargate_profile("apps", "def*", "web")];
    kubectl
        .expect("run late --image=none -l app=web", "created")
        .await;
    kubectl
        .await_value("pods", "{..status.phase}", "Pending Running")
        .await;
    let node = "fargate-ip-100-127-0-2.us-west-2.compute.internal";
    kubectl
        .await_value("pods -A", "{..spec.nodeName}", node)
        .await;
    kubectl
        .expect("get nodes -o jsonpath={..kubeletVersion}", "v1.34.3-eks-")
        .await;

    cloud.script().fargate_profiles.clear();
    kubectl
        .await_value("pods,nodes", "{.items[*].metadata.name}", "early")
        .await;
}
