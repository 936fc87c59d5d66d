//! The example of a platform on a real control plane, through edits, a pause and a resume.

use clusterwright_testbed::is_installed;

use super::shell::Shell;

const FILES: &str = "--sandbox -f eks.yaml -f platform/platform.yaml";
const BY_NAME: &str = "--sandbox --name demo --region us-west-2";

#[test]
fn a_platform_is_installed_mended_pruned_paused_and_resumed() {
    if !is_installed("helm") {
        return;
    }
    let shell = Shell::new();
    shell.add_platform();
    let apply = || shell.run(&format!("apply {FILES} --yes"));
    let first = apply();
    let shown = format!("{first:?}");
    assert!(first.ok().contains("status --show-secrets"));
    assert_eq!(
        shell.kubectl("-n shop get product teapot -o jsonpath={.spec.cents}"),
        "1900"
    );
    let ready = || {
        shell.kubectl("-n shop get deployments -o 'jsonpath={range .items[*]}{.metadata.name}={.status.readyReplicas} {end}'")
    };
    assert_eq!(ready(), "counter=1 storefront=2 ");

    let status = shell
        .run(&format!("status {BY_NAME} --show-secrets -o json"))
        .json();
    assert!(
        status["stages"]
            .as_array()
            .unwrap()
            .iter()
            .all(|it| it["state"] == "ready"),
        "{status:#}"
    );
    let password = status["platform"]["outputs"][1]["value"].as_str().unwrap();
    let settings = r#"-n shop get secret storefront -o 'go-template={{index .data "httpd.conf" | base64decode}}'"#;
    assert_eq!(shell.kubectl(settings), format!("/admin:admin:{password}"));
    let history = shell.run(&format!("history {BY_NAME} --revision 1")).ok();
    assert!(history.contains("httpd.conf: (secret)"), "{history}");
    assert!(password.len() == 32 && !(shown + &history).contains(password));

    let versions = || {
        shell.kubectl(
            "get deployments,services,secrets,products -n shop -o jsonpath={.items[*].metadata.resourceVersion}",
        )
    };
    let before = (shell.writes(), versions());
    assert!(apply().ok().contains("No changes."));
    assert_eq!((shell.writes(), versions()), before);

    shell.kubectl("-n shop delete deployment storefront");
    shell.kubectl("-n shop patch product teapot --type merge -p '{\"spec\":{\"cents\":1}}'");
    std::fs::remove_file(shell.path("platform/stock/counter.yaml")).unwrap();
    shell.edit_file(
        "platform/platform.yaml",
        "adminPassword: $",
        "adminPassword: longer-$",
    );
    insta::assert_snapshot!(shell.run(&format!("plan {FILES}")).ok());
    apply().ok();
    assert_eq!(ready(), "storefront=2 ");

    let objects = || {
        shell.kubectl(
            "get deployments,services,secrets,products -A -o jsonpath={.items[*].metadata.uid}",
        )
    };
    let before = objects();
    let paused = shell.run(&format!("pause {BY_NAME} --yes")).ok();
    assert!(paused.contains("NAT gateways: 1"), "{paused}");
    shell.kubectl("wait nodes --all --for delete --timeout 2m");
    apply().fails_saying(&["the cluster is paused", "clusterwright resume"]);
    shell.run(&format!("pause {BY_NAME} --yes")).ok();
    shell.run(&format!("resume {BY_NAME} --yes")).ok();
    assert_eq!((objects(), ready()), (before, "storefront=2 ".to_owned()));
    assert_eq!(shell.kubectl("get nodes").matches(" Ready ").count(), 2);
    shell.run(&format!("plan {FILES} --detailed-exitcode")).ok();
}

#[test]
fn a_platform_is_validated_offline_with_its_manifests() {
    let shell = Shell::new();
    shell.add_platform();
    assert!(
        shell
            .run("validate -f platform")
            .ok()
            .contains("a platform of 3 steps")
    );
    shell.edit_file(
        "platform/stock/counter.yaml",
        "values.image",
        "values.imgae",
    );
    std::fs::write(shell.path("platform/foundations/namespace.yaml"), "\n").unwrap();
    for files in ["-f platform", "-f eks.yaml -f platform"] {
        let mistakes = [
            "counter.yaml:15",
            "the choices are values.image",
            "namespace.yaml is empty",
        ];
        shell
            .run(&format!("validate {files}"))
            .fails_saying(&mistakes);
    }
}
