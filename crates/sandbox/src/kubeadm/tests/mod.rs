//! The model on a small cloud, with the test in Clusterwright's place.

mod access;
mod cloud;
mod keys;
mod members;
mod nodes;
mod real;
mod snapshots;
mod starting;
mod time;
mod versions;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use serde_json::Value;

use self::cloud::{Cloud, FOLDER};
use self::keys::Keys;
use super::*;
use crate::SimulatedKubernetes;
use crate::aws::{self, AwsCloud};
use crate::kubernetes::object::Object;
use crate::provider::{Provider, SelfManaged};
use crate::site::{Instance, Site};

/// In January 2027.
const EPOCH: u64 = 1_800_000_000;
const MINUTE: u64 = 60;
const DAY: u64 = 24 * 60 * MINUTE;
const INTERNAL: Ipv4Addr = Ipv4Addr::new(10, 0, 0, 250);
const PUBLIC: Ipv4Addr = Ipv4Addr::new(127, 77, 0, 1);

struct Bed {
    cloud: Arc<Cloud>,
    keys: Keys,
    port: u16,
    machines: SimulatedMachines,
    provider: Arc<dyn Provider>,
    kubernetes: SimulatedKubernetes,
}

impl Bed {
    /// A cluster's folder and balancers, with no machine yet.
    fn new() -> Self {
        Self::with(
            1.0,
            SystemTime::UNIX_EPOCH + Duration::from_secs(EPOCH),
            6443,
        )
    }

    fn with(speed: f64, epoch: SystemTime, port: u16) -> Self {
        let (cloud, keys) = (Arc::new(Cloud::default()), Keys::new());
        cloud.state().site.balancers = [INTERNAL, PUBLIC]
            .map(|it| cloud::balancer(it, port))
            .into();
        let settings = Settings {
            speed,
            epoch,
            operator: None,
        };
        let machines = SimulatedMachines::new(vec![cloud.clone()], settings);
        let eks = AwsCloud::new(aws::Settings {
            speed,
            seed: 1,
            epoch,
        });
        let provider = machines.beside(Arc::new(eks));
        let kubernetes = SimulatedKubernetes::new(provider.clone());
        let bed = Self {
            cloud,
            keys,
            port,
            machines,
            provider,
            kubernetes,
        };
        bed.put("authority/keys.tar", bed.keys.archive());
        bed.put("live/state", "new\n");
        bed
    }

    /// With the control plane machines `c1` and so on, all joined and registered.
    async fn founded(count: u8) -> Self {
        let bed = Self::new();
        for number in 1..=count {
            bed.add_control_plane(number).await;
        }
        bed
    }

    async fn add_control_plane(&self, number: u8) {
        let name = format!("c{number}");
        self.launch(self.control_plane(&name, number));
        self.wait(3 * MINUTE).await;
        self.assert_ready(&name);
        self.register(&name);
    }

    fn script(&self, role: &str, is_founder: bool) -> String {
        let (hash, port) = (self.keys.hash(), self.port);
        format!(
            "#!/bin/bash\n# clusterwright machine 1\nROLE='{role}'\nBUCKET='records'\n\
             FOLDER='{FOLDER}'\nAPI_HOST='{INTERNAL}'\nAPI_PORT='{port}'\nCA_HASH='{hash}'\n\
             VERSION='1.34.3'\nSERVICE_CIDR='10.96.0.0/16'\nNODE_LABELS='team=a,empty='\n\
             NODE_TAINTS=''\nIS_FOUNDER='{is_founder}'\nPUBLIC_HOST='{PUBLIC}'\nETCD_DISK='etcd'\n\
             TOKEN_SECONDS='900'\nCERTIFICATE_SECONDS='31536000'\nSNAPSHOT_SECONDS='3600'\n\
             SNAPSHOTS_KEPT='3'\n\nROLE='is not read'\n"
        )
    }

    /// The one at the first address is the founder.
    fn control_plane(&self, name: &str, number: u8) -> Instance {
        cloud::instance(name, number, self.script("control-plane", number == 1))
    }

    fn worker(&self, name: &str, number: u8) -> Instance {
        cloud::instance(name, 100 + number, self.script("worker", false))
    }

    fn edit(&self, change: impl FnOnce(&mut Site)) {
        drop(self.machines.up_to_date());
        change(&mut self.cloud.state().site);
        drop(self.machines.up_to_date());
    }

    fn edit_instance(&self, name: &str, change: impl FnOnce(&mut Instance)) {
        self.edit(|site| change(site.instances.iter_mut().find(|it| it.id == name).unwrap()));
    }

    fn launch(&self, instance: Instance) {
        self.edit(|site| {
            site.disks
                .extend(instance.disks.iter().map(|it| it.id.clone()));
            site.instances.push(instance);
        });
    }

    /// Its disk stays.
    fn terminate(&self, name: &str) {
        self.edit(|site| site.instances.retain(|it| it.id != name));
    }

    fn register(&self, name: &str) {
        self.edit(|site| {
            for balancer in &mut site.balancers {
                balancer.backends.insert(name.into(), self.port);
            }
        });
    }

    /// One jump, with no look at the cloud on the way.
    async fn wait(&self, seconds: u64) {
        tokio::time::sleep(Duration::from_secs(seconds)).await;
        self.kubernetes.sync();
    }

    fn now(&self) -> u64 {
        EPOCH + self.machines.started.elapsed().as_secs()
    }

    fn put(&self, name: &str, body: impl Into<Bytes>) {
        self.cloud.state().objects.insert(name.into(), body.into());
    }

    fn text(&self, name: &str) -> String {
        let body = self.cloud.state().objects.get(name).cloned();
        String::from_utf8(body.unwrap_or_default().into()).unwrap()
    }

    /// The rest of each line of a machine's report that starts with `word`.
    fn facts(&self, name: &str, word: &str) -> Vec<String> {
        let (report, word) = (
            self.text(&format!("live/reports/{name}")),
            format!("{word} "),
        );
        let facts = report.lines().filter_map(|line| line.strip_prefix(&word));
        facts.map(str::to_owned).collect()
    }

    /// What the machine reports of the order.
    async fn order(&self, name: &str, words: &str) -> String {
        let id = format!("o{}", self.now());
        self.put(
            &format!("orders/{name}"),
            format!("{id} {} {words}\n", self.now() + MINUTE),
        );
        self.wait(4).await;
        let outcome = self.facts(name, &format!("order {id}")).pop();
        outcome.unwrap_or("unanswered".into())
    }

    #[track_caller]
    fn assert_ready(&self, name: &str) {
        assert_eq!(self.machines.why_not_ready(name), None, "{name}");
    }

    #[track_caller]
    fn assert_held_up(&self, name: &str, wanted: &str) {
        let reason = self
            .machines
            .why_not_ready(name)
            .expect("it should not be Ready");
        assert!(reason.contains(wanted), "{name}: {reason}");
    }

    fn node(&self, name: &str) -> Option<Value> {
        let mut nodes = self.kubernetes.objects("demo", "nodes").into_iter();
        nodes.find(|node| node.name() == name)
    }

    /// The status of a request for the Nodes, if the API can be reached.
    fn status_for(&self, certificate: &str) -> Option<u16> {
        let proof = format!("Certificate {}", BASE64_STANDARD.encode(certificate));
        let request = http::Request::get(format!("https://{PUBLIC}:{}/api/v1/nodes", self.port));
        let request = request.header("authorization", proof).body(Bytes::new());
        let response = self.kubernetes.handle(request.unwrap()).ok()?;
        Some(response.status().as_u16())
    }

    fn is_reachable(&self) -> bool {
        let status = self.status_for(&self.keys.client(SelfManaged::ADMINS, 2100));
        assert!(matches!(status, None | Some(200)), "{status:?}");
        status.is_some()
    }
}

fn reword(mut instance: Instance, from: &str, to: &str) -> Instance {
    let script = String::from_utf8(instance.script.into()).unwrap();
    assert!(script.contains(from));
    instance.script = script.replace(from, to).into();
    instance
}

fn at_version(instance: Instance, version: &str) -> Instance {
    reword(
        instance,
        "VERSION='1.34.3'",
        &format!("VERSION='{version}'"),
    )
}

fn restoring(instance: Instance, snapshot: &str) -> Instance {
    reword(
        instance,
        "ETCD_DISK=",
        &format!("RESTORE_FROM='{snapshot}'\nETCD_DISK="),
    )
}
