//! `get`, which reads the live cluster, whoever made it.

use clap::{Args, Subcommand, ValueEnum};
use clusterwright_aws::Listing;
use clusterwright_engine::Error;
use clusterwright_lifecycle::{Failure, Settings};
use serde_json::Value;

use super::items::text;
use super::target::{InCluster, Name, Place, Target};
use crate::output;

/// Each heading, with the JSON pointer of what goes under it.
type Columns = &'static [(&'static str, &'static str)];

#[derive(Subcommand)]
pub(super) enum Get {
    /// List the region's clusters, or describe one
    #[command(alias = "clusters")]
    Cluster {
        #[command(flatten)]
        name: Name,
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        place: Place,
    },
    /// List node groups
    #[command(aliases = ["ng", "nodegroups"])]
    Nodegroup(Parts),
    /// List the service accounts that have been given a role
    #[command(alias = "iamserviceaccounts")]
    Iamserviceaccount {
        /// Only those in this namespace
        #[arg(long)]
        namespace: Option<String>,
        #[command(flatten)]
        parts: Parts,
    },
    /// List addons
    #[command(alias = "addons")]
    Addon(Parts),
    /// List Fargate profiles
    #[command(alias = "fargateprofiles")]
    Fargateprofile(Parts),
    /// List the entries of aws-auth
    #[command(alias = "iamidentitymappings")]
    Iamidentitymapping {
        /// Only those of this role or user
        #[arg(long)]
        arn: Option<String>,
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        cluster: InCluster,
    },
}

#[derive(Args)]
pub(super) struct Parts {
    #[command(flatten)]
    name: Name,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    cluster: InCluster,
}

#[derive(Args)]
pub(super) struct Output {
    /// The form of the result
    #[arg(
        short,
        long,
        value_name = "FORMAT",
        default_value = "table",
        ignore_case = true
    )]
    output: Form,
}

#[derive(Clone, Copy, ValueEnum)]
enum Form {
    Table,
    Json,
    Yaml,
}

impl Get {
    pub(super) async fn run(&self) -> Result<(), Failure> {
        let (listing, parts, name_at, namespace) = match self {
            Self::Cluster {
                name,
                output,
                place,
            } if name.given().is_none() && place.file.is_none() => {
                return show(
                    &place.target("any".to_owned())?,
                    Listing::Clusters,
                    output,
                    &[],
                )
                .await;
            }
            Self::Cluster {
                name,
                output,
                place,
            } => return show(&place.find(name)?, Listing::Cluster, output, &[]).await,
            Self::Iamidentitymapping {
                arn,
                output,
                cluster,
            } => {
                return show(
                    &cluster.find()?,
                    Listing::Mappings,
                    output,
                    &[("/rolearn /userarn", arn.as_deref())],
                )
                .await;
            }
            Self::Nodegroup(parts) => (Listing::Groups, parts, "/Name", None),
            Self::Iamserviceaccount { namespace, parts } => (
                Listing::Accounts,
                parts,
                "/metadata/name",
                namespace.as_deref(),
            ),
            Self::Addon(parts) => (Listing::Addons, parts, "/Name", None),
            Self::Fargateprofile(parts) => (Listing::Profiles, parts, "/name", None),
        };
        show(
            &parts.cluster.find()?,
            listing,
            &parts.output,
            &[
                (name_at, parts.name.given()),
                ("/metadata/namespace", namespace),
            ],
        )
        .await
    }
}

/// `wanted` has pointers, each with the value that an item must have there, if any. The first is its name's.
async fn show(
    target: &Target<'_>,
    listing: Listing,
    form: &Output,
    wanted: &[(&str, Option<&str>)],
) -> Result<(), Failure> {
    let mut items = target
        .connect(Settings::default())
        .await?
        .session
        .list(listing)
        .await?;
    items.retain(|item| {
        wanted
            .iter()
            .all(|(at, value)| value.is_none_or(|it| cell(item, at) == it))
    });
    // Scripts tell by the exit code whether it exists.
    if let Some((_, Some(name))) = wanted.first().filter(|_| items.is_empty()) {
        return Err(
            Error::invalid(format!("the cluster {} has no {name}", target.cluster.name)).into(),
        );
    }
    Ok(output::print(&match form.output {
        Form::Json => format!("{:#}", Value::from(items)),
        Form::Yaml => output::yaml(&items.into()),
        Form::Table => {
            let headings = columns(listing)
                .iter()
                .map(|(it, _)| (*it).to_owned())
                .collect();
            let rows = items.iter().map(|item| {
                columns(listing)
                    .iter()
                    .map(|(_, at)| cell(item, at))
                    .collect()
            });
            output::columns(std::iter::once(headings).chain(rows).collect())
        }
    })?)
}

/// What an item has at the first of these pointers that leads anywhere.
fn cell(item: &Value, pointers: &str) -> String {
    let shown = match pointers.split(' ').find_map(|it| item.pointer(it)) {
        Some(Value::Array(items)) => Vec::from_iter(
            items
                .iter()
                .map(|it| text(it.get("namespace").or(it.get("Message")).unwrap_or(it))),
        )
        .join(","),
        value => value.map(text).unwrap_or_default(),
    };
    shown.replace(char::is_control, " ")
}

#[rustfmt::skip]
fn columns(listing: Listing) -> Columns {
    match listing {
        Listing::Cluster => &[
            ("NAME", "/Name"), ("VERSION", "/Version"), ("STATUS", "/Status"), ("CREATED", "/CreatedAt"), ("VPC", "/ResourcesVpcConfig/VpcId"),
            ("SUBNETS", "/ResourcesVpcConfig/SubnetIds"), ("SECURITYGROUPS", "/ResourcesVpcConfig/SecurityGroupIds"),
        ],
        Listing::Groups => &[
            ("CLUSTER", "/Cluster"), ("NODEGROUP", "/Name"), ("STATUS", "/Status"), ("CREATED", "/CreationTime"), ("MIN SIZE", "/MinSize"),
            ("MAX SIZE", "/MaxSize"), ("DESIRED CAPACITY", "/DesiredCapacity"), ("INSTANCE TYPE", "/InstanceType"), ("IMAGE ID", "/ImageID"),
            ("ASG NAME", "/AutoScalingGroupName"), ("TYPE", "/Type"),
        ],
        Listing::Accounts => &[("NAMESPACE", "/metadata/namespace"), ("NAME", "/metadata/name"), ("ROLE ARN", "/status/roleARN")],
        Listing::Addons => &[("NAME", "/Name"), ("VERSION", "/Version"), ("STATUS", "/Status"), ("ISSUES", "/Issues"), ("IAMROLE", "/IAMRole"), ("UPDATE AVAILABLE", "/NewerVersion")],
        Listing::Profiles => &[("NAME", "/name"), ("SELECTOR_NAMESPACE", "/selectors"), ("POD_EXECUTION_ROLE_ARN", "/podExecutionRoleARN"), ("SUBNETS", "/subnets"), ("STATUS", "/status")],
        Listing::Mappings => &[("ARN", "/rolearn /userarn"), ("USERNAME", "/username"), ("GROUPS", "/groups"), ("ACCOUNT", "/account")],
        _ => &[("NAME", "/Name"), ("REGION", "/Region"), ("OWNED", "/Owned")],
    }
}
