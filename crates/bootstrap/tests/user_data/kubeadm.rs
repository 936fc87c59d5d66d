//! A self-managed machine's script, judged by shellcheck, bash and kubeadm. It runs whole only on
//! the sandbox's machines.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use clusterwright_bootstrap::kubeadm::{Cloud, Cluster, Folder, Machine, Role};
use clusterwright_spec::{AnySpec, Source, load_any};
use serde_json::{Value, json};

use crate::hostile::all_pieces;
use crate::rig::tool;

const CLOUDS: [Cloud; 2] = [Cloud::Ec2, Cloud::Gce];

fn everything() -> Value {
    let probe = json!({"httpGet": {"path": "/health"}});
    json!({
        "access": {"apiPort": 443, "ssh": {"user": "ops", "publicKey":
            "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"}},
        "controlPlane": {"scripts": {"before": "echo one"}},
        "pools": [{
            "name": "web", "labels": {"tier": "no"}, "taints": [{"key": "gpu", "value": "1", "effect": "NoSchedule"}],
            "disks": [{"size": 20, "mountPath": "/mnt/data"}],
            "scripts": {"before": "echo one", "after": "#!/bin/sh\necho two"}, "env": {"COLOUR": "blue"},
        }],
        "kubeadm": {
            "packageRepository": {"url": "https://mirror.example/v{version}/deb/"},
            "imageRepository": "registry.example/k8s", "etcdImageTag": "3.5.21-0", "corednsImageTag": "v1.12.1",
            "patches": [
                {"target": "etcd", "patch": {"spec": {"containers": [{"name": "etcd", "livenessProbe": probe}]}}},
                {"target": "kubeletconfiguration", "type": "merge", "patch": {"maxPods": 64}},
            ],
            "skipPhases": {"init": ["addon/kube-proxy"], "join": ["preflight"]},
            "ignorePreflightErrors": ["NumCPU"], "tokenLifetime": "10m", "certificateLifetime": "90d",
        },
    })
}

fn plain() -> Value {
    json!({"pools": [{"name": "web"}]})
}

/// A control plane machine and a worker.
fn machines(cloud: Cloud, mut spec: Value) -> [Machine; 2] {
    spec["provider"] = json!({"ec2": {"region": "us-west-2"}});
    let file = json!({"apiVersion": "clusterwright.io/v1alpha1", "kind": "Cluster", "metadata": {"name": "shop"}, "spec": spec});
    let source = Source {
        name: "cluster.json".into(),
        text: file.to_string(),
    };
    let AnySpec::Kubeadm(spec) = load_any(&[source]).unwrap_or_else(|it| panic!("{it}")) else {
        unreachable!()
    };
    let (file, pool) = (&spec.cluster, &spec.cluster.pools[0]);
    let cluster = Cluster {
        name: file.name.clone(),
        cloud,
        folder: Folder {
            bucket: "records".into(),
            region: "us-west-2".into(),
            path: "clusters/shop/kubeadm".into(),
        },
        api_host: "api.example".into(),
        api_port: file.access.api_port,
        authority_hash: format!("sha256:{}", "ab".repeat(32)),
        release: "1.34".parse().unwrap(),
        ranges: file.ranges,
        login: file.access.login.clone(),
        kubeadm: file.kubeadm.clone(),
    };
    let control_plane = Role::ControlPlane {
        is_founder: true,
        restore_from: None,
        public_host: "203.0.113.9".into(),
        snapshot_interval: file.control_plane.snapshot_interval,
        snapshots_kept: file.control_plane.snapshots_kept,
    };
    let worker = Role::Worker {
        pool: pool.name.clone(),
        labels: pool.labels.clone(),
        taints: pool.taints.clone(),
    };
    [
        (control_plane, &file.control_plane.machine),
        (worker, &pool.machine),
    ]
    .map(|(role, settings)| Machine {
        cluster: cluster.clone(),
        role,
        settings: settings.clone(),
    })
}

/// Defines the script's functions without starting it, moves its state to `folder`, and runs `command`.
fn call(machine: &Machine, folder: &Path, command: &str) -> String {
    let script = machine.script();
    let functions = script.strip_suffix("\"${@:-start}\"\n").unwrap();
    let functions = functions.replace("/var/lib/clusterwright", folder.to_str().unwrap());
    fs::write(folder.join("functions"), format!("{functions}{command}\n")).unwrap();
    let output = Command::new("bash")
        .arg("functions")
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn shellcheck_accepts_whole_scripts() {
    let Some(shellcheck) = tool("shellcheck") else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    for cloud in CLOUDS {
        for machine in [plain(), everything()]
            .into_iter()
            .flat_map(|it| machines(cloud, it))
        {
            let file = folder.path().join("machine");
            fs::write(&file, machine.script()).unwrap();
            // Rendering drops the directives that excuse these in the sources, which are checked with
            // them: variables and functions that are used by name, a sourced file, and one word split.
            let excused = "--exclude=SC1091,SC2034,SC2086,SC2317,SC2329";
            let output = Command::new(&shellcheck)
                .arg(excused)
                .arg(file)
                .output()
                .unwrap();
            assert!(
                output.status.success(),
                "{}",
                String::from_utf8_lossy(&output.stdout)
            );
        }
    }
}

#[test]
fn every_supported_kubeadm_accepts_the_configurations() {
    let Some(programs) = tool("kubeadm") else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    let mut versions = Vec::new();
    for kubeadm in env::split_paths(&programs) {
        let facts = format!(
            "kubeadm() {{ '{}' \"$@\"; }}; NODE_NAME=i-0abc ADDRESS=10.0.0.2 PROVIDER_ID=aws:///us-west-2a/i-0abc \
             REGION=us-west-2 ZONE=us-west-2a MACHINE_TYPE=t3.large TOKEN=abcdef.0123456789abcdef;",
            kubeadm.display()
        );
        let validate =
            "> it.yaml; ! grep @ it.yaml || exit 1; kubeadm config validate --config it.yaml";
        for spec in [plain(), everything()] {
            let [control_plane, worker] = machines(Cloud::Ec2, spec);
            for (machine, print) in [
                (
                    &control_plane,
                    "{ configuration init; configuration cluster; }",
                ),
                (&control_plane, "configuration join"),
                (&worker, "configuration join"),
            ] {
                assert_eq!(
                    call(
                        machine,
                        folder.path(),
                        &format!("{facts} {print} {validate}")
                    ),
                    "ok\n"
                );
            }
        }
        let [machine, _] = machines(Cloud::Ec2, plain());
        let version = call(
            &machine,
            folder.path(),
            &format!("{facts} kubeadm version -o short"),
        );
        versions.push(version[..5].to_owned());
    }
    assert_eq!(versions, ["v1.31", "v1.32", "v1.33", "v1.34"]);
}

#[test]
fn scripts_get_their_text_the_endpoint_and_their_variables_unchanged_and_run_once() {
    for seed in 0..5 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (value, text) = (all_pieces(&mut random), all_pieces(&mut random));
        let [_, mut worker] = machines(Cloud::Gce, plain());
        // The second would upset the machine's own script, were it to see it.
        worker.settings.environment = [("WORD", &*value), ("state", "/nowhere")]
            .map(|(k, v)| (k.into(), v.into()))
            .into();
        let script = format!(
            "printf %s \"$CLUSTERWRIGHT_API_ENDPOINT:$CLUSTERWRIGHT_API_PORT $state $WORD\"\nexit\n{text}"
        );
        worker.settings.after = vec![script.clone()];
        let folder = tempfile::tempdir().unwrap();
        let printed = call(&worker, folder.path(), "run_after; run_after");
        assert_eq!(printed, format!("api.example:6443 /nowhere {value}"));
        assert_eq!(
            fs::read_to_string(folder.path().join("after-1")).unwrap(),
            script
        );
    }
}

#[test]
fn a_worker_gets_only_the_kubelets_patches() {
    let [control_plane, worker] = machines(Cloud::Gce, everything());
    let patches = |machine| {
        let folder = tempfile::tempdir().unwrap();
        call(
            machine,
            folder.path(),
            "add_login() { :; }; mount_volume() { :; }; set_up >/dev/null; ls patches",
        )
    };
    assert_eq!(
        patches(&control_plane),
        "etcd000+strategic.yaml\nkubeletconfiguration001+merge.yaml\n"
    );
    assert_eq!(patches(&worker), "kubeletconfiguration000+merge.yaml\n");
}

#[test]
fn ec2_has_room_for_the_users_own_scripts_and_refuses_more() {
    let [mut control_plane, _] = machines(Cloud::Ec2, everything());
    assert!(control_plane.user_data().unwrap().bytes().len() < 11_000);
    let mut random = fastrand::Rng::with_seed(1);
    control_plane.settings.before = vec![String::from_iter(
        (0..300_000).map(|_| random.alphanumeric()),
    )];
    assert!(
        control_plane
            .user_data()
            .unwrap_err()
            .message
            .contains("the limit is 16384")
    );
    assert!(
        control_plane
            .startup_script()
            .unwrap_err()
            .message
            .contains("the limit is 262144")
    );
}

/// Fingerprints are stored in users' accounts. A release that moved one would replace every node.
#[test]
fn fingerprints_never_move() {
    let all = [plain(), everything()]
        .into_iter()
        .flat_map(|it| machines(Cloud::Ec2, it));
    assert_eq!(
        Vec::from_iter(all.map(|it| it.fingerprint())),
        [
            "v1-6214b6d27a95387c",
            "v1-e04ffba61f2d0e8d",
            "v1-f37331f5c8aa9929",
            "v1-90608afb990aabad"
        ]
    );
}

#[test]
fn only_what_stays_on_a_machine_replaces_it() {
    let replaces = |pointer: &str, value: Value| {
        let mut edited = everything();
        *edited.pointer_mut(pointer).unwrap() = value;
        let (before, after) = (
            machines(Cloud::Gce, everything()),
            machines(Cloud::Gce, edited),
        );
        [0, 1].map(|role| before[role].fingerprint() != after[role].fingerprint())
    };
    assert_eq!(
        replaces("/pools/0/labels", json!({"tier": "other"})),
        [false, false]
    );
    assert_eq!(replaces("/pools/0/taints", json!([])), [false, false]);
    assert_eq!(
        replaces(
            "/kubeadm/packageRepository/url",
            json!("https://other.example/")
        ),
        [false, false]
    );
    assert_eq!(replaces("/pools/0/env/COLOUR", json!("red")), [false, true]);
    assert_eq!(
        replaces("/pools/0/scripts/after", json!("true")),
        [false, true]
    );
    assert_eq!(
        replaces("/kubeadm/etcdImageTag", json!("3.6.5-0")),
        [true, false]
    );
    assert_eq!(
        replaces("/kubeadm/tokenLifetime", json!("1h")),
        [true, false]
    );
    assert_eq!(
        replaces("/kubeadm/patches/1/patch/maxPods", json!(32)),
        [true, true]
    );
    assert_eq!(replaces("/access/ssh/user", json!("dev")), [true, true]);
}
