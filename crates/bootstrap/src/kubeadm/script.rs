//! Assembles a machine's script: its settings, our functions, and functions that hold the user's text.

use super::configuration::PATCH_FOLDER;
use super::{Cloud, Machine, Role};
use crate::linux::script::{MOUNT_VOLUME, Script, quote};
use crate::linux::{mounts, yaml};
use crate::{Mount, text};

const START: &str = include_str!("scripts/start.sh");
const EC2: &str = include_str!("scripts/ec2.sh");
const GCE: &str = include_str!("scripts/gce.sh");
const PACKAGES: &str = include_str!("scripts/packages.sh");
const SYSTEM: &str = include_str!("scripts/system.sh");
const NETWORK: &str = include_str!("scripts/network.sh");
const WORKER: &str = include_str!("scripts/worker.sh");
const CONTROL_PLANE: &str = include_str!("scripts/control_plane.sh");
const KEEPER: &str = include_str!("scripts/keeper.sh");

const PACKAGE_REPOSITORY: &str = "https://pkgs.k8s.io/core:/stable:/v{version}/deb/";
const IMAGE_REPOSITORY: &str = "registry.k8s.io";

impl Machine {
    /// The whole script. Its argument names the function to run, which is `start` by default.
    pub fn script(&self) -> String {
        let mut script = Script::default();
        let cloud = match self.cluster.cloud {
            Cloud::Ec2 => EC2,
            Cloud::Gce => GCE,
        };
        script.define(&[START, cloud, PACKAGES, SYSTEM, NETWORK]);
        match &self.role {
            Role::Worker { .. } => script.define(&[WORKER]),
            Role::ControlPlane { public_host, .. } => {
                script.define(&[CONTROL_PLANE, KEEPER]);
                let cluster = self.cluster_configuration(public_host);
                template(&mut script, "cluster", &cluster);
                template(&mut script, "init", &self.init_configuration());
            }
        }
        template(&mut script, "join", &self.join_configuration());
        function(&mut script, "repository_key", |it| self.repository_key(it));
        function(&mut script, "set_up", |it| self.set_up(it));
        function(&mut script, "run_after", |it| {
            self.run(it, "after", &self.settings.after);
        });
        script.line("\"${@:-start}\"");
        script.finish_with_header(&self.header())
    }

    fn header(&self) -> String {
        let (cluster, kubeadm) = (&self.cluster, &self.cluster.kubeadm);
        let taints =
            (self.taints().iter()).map(|it| format!("{}={}:{:?}", it.key, it.value, it.effect));
        let cloud = match cluster.cloud {
            Cloud::Ec2 => "ec2",
            Cloud::Gce => "gce",
        };
        let role = if self.is_control_plane() {
            "control-plane"
        } else {
            "worker"
        };
        let images = kubeadm.image_repository.as_deref();
        let mut settings = vec![
            ("CLOUD", cloud.to_owned()),
            ("ROLE", role.to_owned()),
            ("BUCKET", cluster.folder.bucket.clone()),
            ("FOLDER", cluster.folder.path.clone()),
            ("BUCKET_REGION", cluster.folder.region.clone()),
            ("API_HOST", cluster.api_host.clone()),
            ("API_PORT", cluster.api_port.to_string()),
            ("CA_HASH", cluster.authority_hash.clone()),
            ("VERSION", cluster.release.to_string()),
            ("POD_CIDR", cluster.ranges.pods.to_string()),
            ("SERVICE_CIDR", cluster.ranges.services.to_string()),
            ("NODE_LABELS", self.labels()),
            ("NODE_TAINTS", Vec::from_iter(taints).join(",")),
            ("PACKAGE_REPOSITORY", self.package_repository()),
            (
                "IMAGE_REPOSITORY",
                images.unwrap_or(IMAGE_REPOSITORY).to_owned(),
            ),
        ];
        if let Role::ControlPlane {
            is_founder,
            restore_from,
            public_host,
            snapshot_interval,
            snapshots_kept,
        } = &self.role
        {
            settings.extend([
                ("IS_FOUNDER", is_founder.to_string()),
                ("PUBLIC_HOST", public_host.clone()),
                ("ETCD_DISK", cluster.cloud.etcd_device().to_owned()),
                (
                    "TOKEN_SECONDS",
                    kubeadm.token_lifetime.as_secs().to_string(),
                ),
                (
                    "CERTIFICATE_SECONDS",
                    kubeadm.certificate_lifetime.as_secs().to_string(),
                ),
                ("SNAPSHOT_SECONDS", snapshot_interval.as_secs().to_string()),
                ("SNAPSHOTS_KEPT", snapshots_kept.to_string()),
            ]);
            settings.extend(restore_from.clone().map(|it| ("RESTORE_FROM", it)));
        }
        let lines = settings
            .iter()
            .map(|(name, value)| format!("{name}={}\n", quote(value)));
        format!("# clusterwright machine 1\n{}\n", String::from_iter(lines))
    }

    fn package_repository(&self) -> String {
        let chosen = self.cluster.kubeadm.package_repository.as_ref();
        let url = chosen.map_or(PACKAGE_REPOSITORY, |it| &it.url);
        url.replace("{version}", &self.cluster.release.version.to_string())
    }

    fn repository_key(&self, script: &mut Script) {
        let chosen = self.cluster.kubeadm.package_repository.as_ref();
        match chosen.and_then(|it| text::clean(it.key.as_ref()?)) {
            Some(key) => script.feed("cat", &key),
            None if chosen.is_some() => script.line("own_key"),
            None => script.line("renewed_key || own_key"),
        }
    }

    /// The login comes first, so that whatever fails later can be looked into.
    fn set_up(&self, script: &mut Script) {
        if let Some(login) = &self.cluster.login {
            script.line(&format!(
                "add_login {} {}",
                quote(&login.user),
                quote(&login.key)
            ));
        }
        let cloud = self.cluster.cloud;
        let etcd =
            (self.is_control_plane()).then(|| (cloud.etcd_device().to_owned(), "/var/lib/etcd"));
        let disks = self.settings.disks.iter().enumerate();
        let disks = disks.map(|(index, (_, path))| (cloud.disk_device(index), path.as_str()));
        for (device, path) in etcd.into_iter().chain(disks) {
            script.define(&[MOUNT_VOLUME]);
            script.line(&mounts::command(&Mount {
                device: match cloud {
                    Cloud::Ec2 => device,
                    Cloud::Gce => format!("disk/by-id/google-{device}"),
                },
                file_system: "ext4".to_owned(),
                path: path.to_owned(),
                persistent: true,
            }));
        }
        script.line(&format!("rm -rf {PATCH_FOLDER} && mkdir {PATCH_FOLDER}"));
        for (number, patch) in self.patches().enumerate() {
            // kubeadm takes the target and the type from the name, and the order from the number.
            let file = format!(
                "{PATCH_FOLDER}/{}{number:03}+{}.yaml",
                patch.target, patch.patch_type
            );
            script.feed(
                &format!("cat >{}", quote(&file)),
                &yaml::document(&patch.content),
            );
        }
        self.run(script, "before", &self.settings.before);
    }

    /// Runs the user's scripts. Their variables are theirs alone, and cannot upset ours.
    fn run(&self, script: &mut Script, stage: &str, scripts: &[String]) {
        let own = [
            ("CLUSTERWRIGHT_API_ENDPOINT", self.cluster.api_host.clone()),
            ("CLUSTERWRIGHT_API_PORT", self.cluster.api_port.to_string()),
            ("CLUSTERWRIGHT_CLUSTER", self.cluster.name.clone()),
        ];
        let own = own.iter().map(|(name, value)| (*name, value));
        let users = self.settings.environment.iter();
        let variables = own.chain(users.map(|(name, value)| (name.as_str(), value)));
        let variables =
            variables.map(|(name, value)| format!(" {}", quote(&format!("{name}={value}"))));
        let variables = String::from_iter(variables);
        script.line(":");
        for (number, text) in (1..).zip(scripts.iter().filter_map(|it| text::clean(it))) {
            script.feed(&format!("run_script {stage}-{number}{variables}"), &text);
        }
    }
}

fn function(script: &mut Script, name: &str, write: impl FnOnce(&mut Script)) {
    script.line(&format!("{name}() {{"));
    write(script);
    script.line("}\n");
}

fn template(script: &mut Script, name: &str, configuration: &serde_json::Value) {
    function(script, &format!("{name}_template"), |script| {
        script.feed("cat", &yaml::document(configuration));
    });
}
