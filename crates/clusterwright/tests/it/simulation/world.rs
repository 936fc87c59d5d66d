//! A user, an account, and short ways to say what a test does and sees.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use aws_config::SdkConfig;
use aws_sdk_eks::types::builders::NodegroupScalingConfigBuilder as Sizes;
use clusterwright_aws::Access;
use clusterwright_engine::{Event, Events, Key};
use clusterwright_lifecycle::{
    Approval, Failure, Input, Kept, Location, Pause, PlanDocument, Session, Settings, Status,
};
use clusterwright_sandbox::aws::Item;
use clusterwright_spec::{Hosting, Source};
use clusterwright_testbed::{Process, Simulation};
use serde_json::{Value, json};

pub const REGION: &str = "us-west-2";
pub const GCE_REGION: &str = "us-central1";

/// Two zones, a NAT gateway, and one private group of two nodes.
pub fn file() -> Value {
    json!({
        "apiVersion": "eksctl.io/v1alpha5",
        "kind": "ClusterConfig",
        "metadata": {"name": "demo", "region": REGION, "tags": {"team": "platform"}},
        "availabilityZones": ["us-west-2a", "us-west-2b"],
        "managedNodeGroups": [group("general")],
    })
}

pub fn group(name: &str) -> Value {
    json!({
        "name": name, "minSize": 1, "desiredCapacity": 2, "maxSize": 4,
        "privateNetworking": true, "labels": {"role": name},
    })
}

/// An array stands for several documents.
pub fn input(file: &Value) -> Input {
    let documents = file
        .as_array()
        .map_or(std::slice::from_ref(file), Vec::as_slice);
    let source = Source {
        name: "cluster.json".to_owned(),
        text: Vec::from_iter(documents.iter().map(|it| format!("{it:#}"))).join("\n---\n"),
    };
    Input::load(vec![source]).unwrap_or_else(|problems| panic!("{problems}"))
}

/// Boxed, since a test's stack has no room for many of these. `Send`, since a controller will run
/// them as tasks.
type Pending<'a, T> = Pin<Box<dyn Future<Output = Result<T, Failure>> + Send + 'a>>;

pub struct World {
    pub sim: Simulation,
}

/// One run of a command.
pub struct Run {
    pub process: Process,
    pub config: SdkConfig,
    pub settings: Settings,
    pub only: Vec<Key>,
    events: Arc<Mutex<Vec<Event>>>,
}

impl World {
    pub fn empty() -> Self {
        Self {
            sim: Simulation::start(),
        }
    }

    /// An account in which the file was applied a while ago.
    pub async fn with(file: &Value) -> Self {
        let world = Self::empty();
        world.apply(file).await;
        world
    }

    /// With `CLUSTERWRIGHT_TRACE` set, it prints its events.
    #[expect(clippy::print_stderr, reason = "only on request")]
    pub fn run(&self) -> Run {
        let process = self.sim.process();
        let events: Arc<Mutex<Vec<Event>>> = Arc::default();
        let mut settings = Settings::default();
        settings.clock = self.sim.clock;
        settings.host = Arc::new(process.clone());
        settings.home = None;
        settings.command = "clusterwright".to_owned();
        let log = Arc::clone(&events);
        let started = tokio::time::Instant::now();
        settings.events = Events::new(move |event| {
            if std::env::var_os("CLUSTERWRIGHT_TRACE").is_some() {
                eprintln!("{:>7.1} {event:?}", started.elapsed().as_secs_f32());
            }
            log.lock().unwrap().push(event);
        });
        Run {
            config: process.sdk_config(REGION),
            process,
            settings,
            only: Vec::new(),
            events,
        }
    }

    /// A run that gives up after so many minutes.
    pub fn run_for(&self, minutes: u64) -> Run {
        let mut run = self.run();
        run.settings.timeout = Duration::from_mins(minutes);
        run
    }

    pub async fn plan(&self, file: &Value) -> Vec<String> {
        lines(&self.run().plan(file).await.unwrap())
    }

    /// Applies the file, checks that nothing is then left to do, and returns what was done.
    pub async fn apply(&self, file: &Value) -> Vec<String> {
        let applied = self.run().apply(file).await.unwrap();
        let writes = self.cloud_writes();
        assert_eq!(lines(&self.run().apply(file).await.unwrap()), [""; 0]);
        assert_eq!(self.cloud_writes(), writes, "a second apply wrote");
        pass(Duration::from_mins(2)).await;
        lines(&applied)
    }

    /// Destroys the cluster, and checks that only the bucket is left.
    pub async fn destroy_all(&self) {
        self.run().destroy("demo").await.unwrap();
        assert_eq!(self.kinds(), ["bucket"]);
    }

    pub fn kinds(&self) -> Vec<&'static str> {
        self.sim
            .cloud
            .inventory()
            .iter()
            .map(|item| item.kind)
            .collect()
    }

    pub fn all(&self, kind: &str) -> Vec<Item> {
        self.sim
            .cloud
            .inventory()
            .into_iter()
            .filter(|item| item.kind == kind)
            .collect()
    }

    /// The resource that carries this key.
    pub fn get(&self, key: &str) -> Item {
        let mut items = self.sim.cloud.inventory().into_iter();
        let has_key = |item: &Item| {
            item.tags
                .get("clusterwright.io/key")
                .is_some_and(|it| it == key)
        };
        items.find(has_key).unwrap_or_else(|| panic!("no {key}"))
    }

    pub fn cloud_writes(&self) -> usize {
        self.sim
            .cloud
            .calls()
            .iter()
            .filter(|call| call.mutating)
            .count()
    }

    /// How often the cloud has been called with this operation.
    pub fn calls_of(&self, operation: &str) -> usize {
        self.sim
            .cloud
            .calls()
            .iter()
            .filter(|it| it.operation == operation)
            .count()
    }

    pub fn instances(&self) -> Vec<String> {
        self.all("instance").into_iter().map(|it| it.id).collect()
    }

    pub fn cordoned(&self) -> usize {
        self.nodes()
            .iter()
            .filter(|node| node["spec"]["unschedulable"] == true)
            .count()
    }

    pub fn nodes(&self) -> Vec<Value> {
        self.sim.kubernetes.objects("demo", "nodes")
    }

    /// For changes by hand.
    pub fn config(&self) -> SdkConfig {
        self.sim.process().sdk_config(REGION)
    }

    pub fn autoscaling(&self) -> aws_sdk_autoscaling::Client {
        aws_sdk_autoscaling::Client::new(&self.config())
    }

    pub fn ec2(&self) -> aws_sdk_ec2::Client {
        aws_sdk_ec2::Client::new(&self.config())
    }

    pub fn eks(&self) -> aws_sdk_eks::Client {
        aws_sdk_eks::Client::new(&self.config())
    }

    pub fn iam(&self) -> aws_sdk_iam::Client {
        aws_sdk_iam::Client::new(&self.config())
    }

    /// Resizes the group `general` through EKS, and waits for that to take effect.
    pub async fn resize_by_hand(&self, edit: fn(Sizes) -> Sizes) {
        let update = self
            .eks()
            .update_nodegroup_config()
            .cluster_name("demo")
            .nodegroup_name("general");
        update
            .scaling_config(edit(Sizes::default()).build())
            .send()
            .await
            .unwrap();
        pass(Duration::from_mins(5)).await;
    }

    /// Makes a role that has no policies, and returns its ARN.
    pub async fn create_role(&self, name: &str, principal: Value) -> String {
        let statement =
            json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": principal});
        let trust = json!({"Version": "2012-10-17", "Statement": [statement]});
        let create = self
            .iam()
            .create_role()
            .role_name(name)
            .assume_role_policy_document(trust.to_string());
        create.send().await.unwrap().role.unwrap().arn
    }

    pub async fn lose_the_record(&self) {
        let s3 = aws_sdk_s3::Client::new(&self.config());
        for object in self.all("object") {
            let (bucket, key) = object.id.split_once('/').unwrap();
            s3.delete_object()
                .bucket(bucket)
                .key(key)
                .send()
                .await
                .unwrap();
        }
    }
}

impl Run {
    pub fn session<'a>(&'a self, cluster: &'a str) -> Pending<'a, Session> {
        self.session_at(Some(Hosting::Eks), cluster)
    }

    /// With no hosting, AWS is asked.
    pub fn session_at<'a>(
        &'a self,
        hosting: Option<Hosting>,
        cluster: &'a str,
    ) -> Pending<'a, Session> {
        let route = self.process.route();
        let access = Access::new(self.config.clone(), route.clone());
        let location = match hosting {
            None => Location::Aws(access),
            Some(Hosting::Eks) => Location::Eks(access),
            Some(Hosting::Ec2) => Location::Ec2(access),
            Some(Hosting::Gce { project }) => Location::Gce {
                access: self.process.gce_access(),
                project,
                region: GCE_REGION.to_owned(),
                route,
            },
        };
        Box::pin(async { Ok(Session::open_at(location, cluster, self.settings.clone()).await?) })
    }

    pub fn session_for<'a>(&'a self, input: &'a Input) -> Pending<'a, Session> {
        self.session_at(Some(input.spec.identity().hosting), input.spec.name())
    }

    pub fn plan(&self, file: &Value) -> Pending<'_, PlanDocument> {
        let input = input(file);
        Box::pin(async move {
            let session = self.session_for(&input).await?;
            Ok(session.plan(&input, &self.only).await?.plan)
        })
    }

    pub fn apply(&self, file: &Value) -> Pending<'_, PlanDocument> {
        let input = input(file);
        Box::pin(async move {
            let session = self.session_for(&input).await?;
            let review = session.plan(&input, &self.only).await?;
            session.apply(&input, &review, Approval::Reviewed).await
        })
    }

    pub fn destroy<'a>(&'a self, cluster: &'a str) -> Pending<'a, Vec<Kept>> {
        Box::pin(async {
            let session = self.session(cluster).await?;
            session.destroy(&session.plan_destroy().await?).await
        })
    }

    pub fn pause<'a>(&'a self, file: &Value) -> Pending<'a, Pause> {
        let input = input(file);
        Box::pin(async move {
            let session = self.session_for(&input).await?;
            session.pause(&session.plan_pause().await?).await
        })
    }

    pub fn resume<'a>(&'a self, file: &Value) -> Pending<'a, PlanDocument> {
        let input = input(file);
        Box::pin(async move {
            let session = self.session_for(&input).await?;
            session.resume(&session.plan_resume().await?).await
        })
    }

    /// Judged against the record.
    pub fn status(&self) -> Pending<'_, Status> {
        Box::pin(async { self.session("demo").await?.status(None).await })
    }

    pub fn events(&self) -> Vec<Event> {
        self.events.lock().unwrap().clone()
    }
}

/// Puts a role into a new instance profile of the same name.
pub async fn create_profile_for(iam: &aws_sdk_iam::Client, role: &str) {
    let create = iam.create_instance_profile().instance_profile_name(role);
    create.send().await.unwrap();
    let add = iam.add_role_to_instance_profile().role_name(role);
    add.instance_profile_name(role).send().await.unwrap();
}

pub async fn pass(time: Duration) {
    tokio::time::sleep(time).await;
}

/// Lets time pass until something has happened, which it must within two hours.
pub async fn until(mut has_happened: impl FnMut() -> bool) {
    let watch = async {
        while !has_happened() {
            pass(Duration::from_millis(500)).await;
        }
    };
    tokio::time::timeout(Duration::from_hours(2), watch)
        .await
        .expect("it never happened");
}

/// Checks that a text has each of the parts.
#[track_caller]
pub fn says(text: impl serde::Serialize, parts: &[&str]) {
    let text = json!(text).to_string();
    assert!(
        parts.iter().all(|part| text.contains(part)),
        "{text}\nlacks some of {parts:?}"
    );
}

/// Each change on a line, with the fields of an update.
pub fn lines(plan: &PlanDocument) -> Vec<String> {
    let line = |change: &clusterwright_engine::Change| {
        let fields = change
            .fields
            .iter()
            .filter(|_| change.action == clusterwright_engine::Action::Update);
        let fields = fields.map(|it| match &it.entry {
            Some(entry) => format!(" {}[{entry}]", it.field),
            None => format!(" {}", it.field),
        });
        format!(
            "{} {}{}",
            change.action,
            change.key(),
            fields.collect::<String>()
        )
    };
    plan.changes.iter().map(line).collect()
}

/// Checks that a run failed for one reason, and that the message has each of the parts.
#[track_caller]
pub fn fails_saying<T>(result: Result<T, Failure>, parts: &[&str]) {
    let Err(failure) = result else {
        panic!("succeeded, instead of saying {parts:?}")
    };
    let text = match &failure {
        Failure::File(problems) => problems.to_string(),
        Failure::Problems(problems) => {
            assert_eq!(problems.len(), 1, "{problems:#?}");
            json!(problems).to_string()
        }
    };
    assert!(
        parts.iter().all(|part| text.contains(part)),
        "{text}\nlacks some of {parts:?}"
    );
}
