//! A cloud whose resources only refer to each other, and which checks that they may.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use clusterwright_engine::{
    Catalogue, Clock, Desired, Diff, Edits, Error, Events, Executor, FileStore, Found, Graph, Id,
    Lease, LocalHost, Ownership, Plan, Records, Report, Resource, Result, Scope, Step,
};
use tokio::time::Instant;

#[derive(Default)]
pub struct Cloud {
    pub things: Mutex<BTreeMap<String, Thing>>,
}

#[derive(Clone)]
pub struct Thing {
    id: Id<Self>,
    inputs: Vec<Id<Self>>,
}

#[derive(Clone)]
pub struct ThingSpec {
    pub inputs: Vec<Id<Thing>>,
    pub takes: Duration,
    pub fails: bool,
}

#[async_trait]
impl Resource for Thing {
    type Cloud = Cloud;
    const KIND: &str = "thing";

    async fn list(cloud: &Cloud) -> Result<Vec<Found<Self>>> {
        let things = cloud.things.lock().unwrap().clone().into_iter();
        let found = |(name, resource)| Found {
            name,
            ownership: Ownership::LeftByCluster,
            resource,
        };
        Ok(things.map(found).collect())
    }

    fn id(&self) -> &Id<Self> {
        &self.id
    }

    fn uses(&self) -> Vec<&str> {
        self.inputs.iter().map(Id::as_str).collect()
    }

    async fn delete(&self, step: &Step<Cloud>) -> Result<()> {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let mut things = step.cloud().things.lock().unwrap();
        assert!(
            things.values().all(|it| !it.inputs.contains(&self.id)),
            "{} is in use",
            self.id
        );
        things.remove(self.id.as_str());
        Ok(())
    }
}

#[async_trait]
impl Desired for ThingSpec {
    type Resource = Thing;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, Thing>) {
        diff.field("inputs", &self.inputs, |thing| &thing.inputs);
    }

    async fn create(&self, step: &Step<Cloud>) -> Result<Thing> {
        let mut thing = Thing {
            id: Id::new(&step.key().name),
            inputs: Vec::new(),
        };
        self.write(step.cloud(), &mut thing).await?;
        Ok(thing)
    }

    async fn update(&self, step: &Step<Cloud>, thing: &mut Thing, _: &Edits) -> Result<()> {
        self.write(step.cloud(), thing).await
    }
}

impl ThingSpec {
    async fn write(&self, cloud: &Cloud, thing: &mut Thing) -> Result<()> {
        for input in &self.inputs {
            assert!(
                cloud.things.lock().unwrap().contains_key(input.as_str()),
                "{input} is missing"
            );
        }
        tokio::time::sleep(self.takes).await;
        if self.fails {
            return Err(Error::invalid("it is meant to fail"));
        }
        thing.inputs.clone_from(&self.inputs);
        cloud
            .things
            .lock()
            .unwrap()
            .insert(thing.id.to_string(), thing.clone());
        Ok(())
    }
}

pub async fn plan(cloud: &Cloud, graph: &Graph<Cloud>) -> Plan<Cloud> {
    let inventory = Catalogue::default().with::<Thing>().observe(cloud).await;
    Plan::new(graph, &inventory, &BTreeMap::new(), Scope::Cluster)
}

pub async fn apply(cloud: &Arc<Cloud>, graph: &Graph<Cloud>) -> Report {
    let folder = tempfile::tempdir().unwrap();
    let (store, clock) = (
        FileStore::new(folder.path()),
        Clock::starting_at(jiff::Timestamp::UNIX_EPOCH),
    );
    let records = Records::new(
        Arc::new(store),
        "toy".to_owned(),
        clock,
        Arc::new(LocalHost),
    );
    let (lease, _) = Lease::take(&records, Scope::Cluster, "test", "test", None)
        .await
        .unwrap();
    let executor = Executor {
        cloud: Arc::clone(cloud),
        lease: &lease,
        events: Events::new(|_| {}),
        interrupt: Default::default(),
        deadline: Instant::now() + Duration::from_hours(1),
    };
    executor.run(&plan(cloud, graph).await).await
}
