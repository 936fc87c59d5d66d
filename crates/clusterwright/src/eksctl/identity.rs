//! The commands about service accounts, their OIDC provider, and `aws-auth`.

use clap::Args;
use clusterwright_aws::Subject;
use clusterwright_engine::Error;
use clusterwright_lifecycle::{Edit, Failure, Settings};
use serde_json::{Value, json};

use super::edit::{self, IfNeedless};
use super::items::{Filter, Sort, text};
use super::target::{InCluster, Name, map, pair};

const ACCOUNTS: Sort = Sort {
    noun: "service account",
    lists: &["/iam/serviceAccounts"],
    name: account_name,
    subject: Subject::Account,
};
const MAPPINGS: Sort = Sort {
    noun: "identity mapping",
    lists: &["/iamIdentityMappings"],
    name: mapping_name,
    subject: Subject::Mapping,
};

fn account_name(item: &Value) -> String {
    let namespace = Some(text(&item["metadata"]["namespace"])).filter(|it| !it.is_empty());
    format!(
        "{}/{}",
        namespace.as_deref().unwrap_or("default"),
        text(&item["metadata"]["name"])
    )
}

fn mapping_name(item: &Value) -> String {
    let parts = ["arn", "account", "serviceName", "namespace"].map(|it| text(&item[it]));
    Vec::from_iter(parts.into_iter().filter(|it| !it.is_empty())).join("/")
}

#[derive(Args)]
#[group(conflicts_with = "file")]
struct Role {
    /// A managed policy for its role. May be repeated
    #[arg(long, value_name = "ARN", value_delimiter = ',')]
    attach_policy_arn: Vec<String>,
    /// A role that exists, in place of a new one
    #[arg(long, value_name = "ARN")]
    attach_role_arn: Option<String>,
    /// The new role's name
    #[arg(long, value_name = "NAME")]
    role_name: Option<String>,
    /// Make the role, and leave the Kubernetes object to someone else
    #[arg(long)]
    role_only: bool,
    /// The role's tags
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = pair)]
    tags: Vec<(String, String)>,
}

#[derive(Args)]
pub(super) struct CreateAccount {
    #[command(flatten)]
    name: Name,
    /// Its namespace [default: default]
    #[arg(long, conflicts_with = "file")]
    namespace: Option<String>,
    #[command(flatten)]
    role: Role,
    /// Accepted as in eksctl. An account that exists is always given the role
    #[arg(long)]
    override_existing_serviceaccounts: bool,
    #[command(flatten)]
    filter: Filter,
    /// Make the changes, and do not just show them
    #[arg(long)]
    approve: bool,
    #[command(flatten)]
    cluster: InCluster,
}

#[derive(Args)]
pub(super) struct DeleteAccount {
    #[command(flatten)]
    name: Name,
    /// Its namespace [default: default]
    #[arg(long, conflicts_with = "file")]
    namespace: Option<String>,
    #[command(flatten)]
    filter: Filter,
    /// With a file: make the changes, and do not just show them
    #[arg(long)]
    approve: bool,
    /// With a file: delete the accounts that it lacks, and not those that it has
    #[arg(long, requires = "file")]
    only_missing: bool,
    #[command(flatten)]
    cluster: InCluster,
}

#[derive(Args)]
pub(super) struct AssociateProvider {
    /// Make the changes, and do not just show them
    #[arg(long)]
    approve: bool,
    #[command(flatten)]
    cluster: InCluster,
}

#[derive(Args)]
#[group(multiple = false)]
struct Principal {
    /// The ARN of a role or a user
    #[arg(long, alias = "role")]
    arn: Option<String>,
    /// An account, all of whose principals are admitted
    #[arg(long = "account", value_name = "ID")]
    mapped_account: Option<String>,
}

#[derive(Args)]
#[command(mut_arg("account", |it| it.long("only-in-account")), mut_group("Principal", |it| it.conflicts_with("file")))]
pub(super) struct CreateMapping {
    #[command(flatten)]
    principal: Principal,
    /// Its name in Kubernetes
    #[arg(long, requires = "arn")]
    username: Option<String>,
    /// A Kubernetes group. May be repeated
    #[arg(long, requires = "arn", value_delimiter = ',')]
    group: Vec<String>,
    /// Keep a mapping that the ARN has already. By default this one takes its place
    #[arg(long)]
    no_duplicate_arns: bool,
    #[command(flatten)]
    cluster: InCluster,
}

#[derive(Args)]
#[command(mut_arg("account", |it| it.long("only-in-account")))]
pub(super) struct DeleteMapping {
    #[command(flatten)]
    principal: Principal,
    /// Accepted as in eksctl. Every entry of the ARN always goes
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    cluster: InCluster,
}

impl CreateAccount {
    pub(super) async fn run(&self) -> Result<(), Failure> {
        let (target, role) = (self.cluster.find()?, &self.role);
        let items = match target.config()? {
            Some(file) => ACCOUNTS.chosen_from(&file, &self.filter)?,
            None => vec![(
                ACCOUNTS.lists[0],
                json!({
                    "metadata": {"name": self.name.required()?, "namespace": self.namespace},
                    "attachPolicyARNs": role.attach_policy_arn,
                    "attachRoleARN": role.attach_role_arn,
                    "roleName": role.role_name,
                    "roleOnly": role.role_only.then_some(true),
                    "tags": map(&role.tags),
                }),
            )],
        };
        let add = |edit: &mut Edit| match edit.cluster()?.identity.oidc {
            true => ACCOUNTS.add(edit, &items, false),
            false => Err(
                Error::invalid("the cluster's recorded file has no OIDC provider").remedy(format!(
                    "Run `utils associate-iam-oidc-provider --cluster {} --approve` first.",
                    target.cluster.name
                )),
            ),
        };
        edit::make(&target, Settings::default(), self.approve, add).await
    }
}

impl DeleteAccount {
    pub(super) async fn run(&self) -> Result<(), Failure> {
        let target = self.cluster.find()?;
        let file = target.config()?;
        let remove = |edit: &mut Edit| {
            let names = match &file {
                Some(_) if self.name.given().is_some() => {
                    return Err(Error::invalid("the file names the accounts")
                        .remedy("Pick some with --include."));
                }
                Some(file) => {
                    let mut names =
                        ACCOUNTS.doomed(file, edit, (&self.filter, None), self.only_missing)?;
                    // eksctl makes the CNI's unasked, so no file misses it.
                    names.retain(|it| !self.only_missing || it != "kube-system/aws-node");
                    names
                }
                None => vec![account_name(
                    &json!({"metadata": {"name": self.name.required()?, "namespace": self.namespace}}),
                )],
            };
            Ok(ACCOUNTS.remove(edit, &names, false))
        };
        edit::make(
            &target,
            Settings::default(),
            self.approve || file.is_none(),
            remove,
        )
        .await
    }
}

impl AssociateProvider {
    pub(super) async fn run(&self) -> Result<(), Failure> {
        let associate = |edit: &mut Edit| {
            edit.config["iam"]["withOIDC"] = json!(true);
            // The CNI's role comes with it, and is a part of finishing it.
            let is_unfinished = edit.is_unfinished(&Subject::OidcProvider);
            edit.subjects.extend(
                [Subject::OidcProvider]
                    .into_iter()
                    .chain(is_unfinished.then(|| Subject::Addon("vpc-cni".to_owned()))),
            );
            Ok(IfNeedless::Say(
                "The cluster has its OIDC provider already.".to_owned(),
            ))
        };
        edit::make(
            &self.cluster.find()?,
            Settings::default(),
            self.approve,
            associate,
        )
        .await
    }
}

impl Principal {
    fn item(&self) -> Result<Value, Error> {
        match (&self.arn, &self.mapped_account) {
            (None, None) => Err(Error::invalid("this needs --arn or --account")),
            (arn, account) => Ok(json!({"arn": arn, "account": account})),
        }
    }
}

impl CreateMapping {
    pub(super) async fn run(&self) -> Result<(), Failure> {
        let target = self.cluster.find()?;
        let items = match target.config()? {
            Some(file) => MAPPINGS.all_in(&file),
            None => {
                let mut item = self.principal.item()?;
                (item["username"], item["groups"]) = (json!(self.username), json!(self.group));
                item["noDuplicateARNs"] = json!(self.no_duplicate_arns.then_some(true));
                vec![(MAPPINGS.lists[0], item)]
            }
        };
        edit::make(&target, Settings::default(), true, |edit| {
            MAPPINGS.add(edit, &items, !self.no_duplicate_arns)
        })
        .await
    }
}

impl DeleteMapping {
    pub(super) async fn run(&self) -> Result<(), Failure> {
        let target = self.cluster.find()?;
        let names = [mapping_name(&self.principal.item()?)];
        edit::make(&target, Settings::default(), true, |edit| {
            Ok(MAPPINGS.remove(edit, &names, true))
        })
        .await
    }
}
