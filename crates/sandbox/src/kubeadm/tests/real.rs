//! The model in front of a real control plane, as `kubectl` sees it.

use std::fs;

use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use super::*;
use crate::kubernetes::real::Host;
use crate::kubernetes::real::tests::{programs, until};
use crate::loopback::Listener;

const READINESS: &str = "get nodes -o jsonpath={.items[*].status.conditions[0].status}";

#[tokio::test]
async fn kubectl_gets_in_through_the_balancer_with_a_certificate() {
    let Some((tools_dir, tools)) = programs().await else {
        return;
    };
    let address = Listener::bind_to((PUBLIC, 0).into()).await.unwrap().address;
    let bed = Bed::with(60.0, SystemTime::now(), address.port());
    let (folder, stop) = (tempfile::tempdir().unwrap(), CancellationToken::new());
    let host = Host {
        provider: bed.provider.clone(),
        folder: folder.path().to_owned(),
        tools_dir,
    };
    let host = tokio::spawn(host.run(stop.clone()));
    tokio::spawn(forwarder::run(bed.machines.clone().awaiting_programs()));
    for (name, text) in [
        ("ca", bed.keys.certificate()),
        ("admin", bed.keys.client(SelfManaged::ADMINS, 2100)),
        ("visitor", bed.keys.client("visitors", 2100)),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let kubectl = async |user: &str, arguments: &str| {
        let mut command = Command::new(tools.kubectl());
        command
            .env_clear()
            .env("HOME", folder.path())
            .current_dir(&folder);
        command.args([
            "--server",
            &format!("https://{address}"),
            "--request-timeout=5s",
        ]);
        command.args([
            "--certificate-authority=ca",
            "--client-certificate",
            user,
            "--client-key",
            user,
        ]);
        let output = command.args(arguments.split(' ')).output().await.unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let await_nodes = async |wanted: &str| {
        until(wanted, async || kubectl("admin", READINESS).await == wanted).await;
    };

    bed.launch(bed.control_plane("c1", 1));
    bed.launch(bed.worker("w1", 1));
    until("it is founded", async || {
        bed.text("live/state") == "founded\n"
    })
    .await;
    assert_ne!(kubectl("admin", "get --raw /readyz").await, "ok");
    bed.register("c1");
    assert_eq!(
        kubectl("admin", "get --raw /readyz --tls-server-name=kubernetes").await,
        "ok"
    );
    await_nodes("True True").await;
    assert!(kubectl("visitor", "get nodes").await.contains("Forbidden"));

    bed.terminate("w1");
    await_nodes("True Unknown").await;
    bed.launch(Instance {
        host_name: "w1".into(),
        ..bed.worker("second", 2)
    });
    await_nodes("True True").await;

    // A restore at an older version, once the last disk has gone, finds the present objects.
    assert!(
        kubectl("admin", "create configmap kept")
            .await
            .contains("created")
    );
    bed.terminate("c1");
    bed.edit(|site| site.disks.clear());
    let pid = folder.path().join("kubeadm0n0000/kube-apiserver.pid");
    let process = std::path::Path::new("/proc").join(fs::read_to_string(pid).unwrap());
    until("its programs have stopped", async || !process.exists()).await;
    bed.launch(restoring(
        at_version(bed.control_plane("c2", 2), "1.33"),
        "0",
    ));
    bed.register("c2");
    until("1.33 serves", async || {
        kubectl("admin", "get --raw /version")
            .await
            .contains("v1.33.")
    })
    .await;
    assert_eq!(
        kubectl("admin", "get configmap kept -o name").await,
        "configmap/kept\n"
    );

    bed.machines.set_operator(Some([198, 51, 100, 7].into()));
    assert_ne!(kubectl("admin", "get --raw /readyz").await, "ok");
    stop.cancel();
    host.await.unwrap();
}
