use std::path::Path;

use clusterwright_engine::Error;
use clusterwright_k8s::{Endpoint, Kubeconfig, KubeconfigEntry};
use clusterwright_lifecycle::{Failure, Session};
use clusterwright_sandbox::aws::ACCESS_KEY_ID;
use clusterwright_spec::Hosting;
use serde_json::json;

use crate::arguments::{Cloud, WriteKubeconfig};
use crate::output;

pub(super) async fn run(
    WriteKubeconfig {
        kubeconfig,
        inspect,
    }: &WriteKubeconfig,
) -> Result<(), Failure> {
    let session = inspect.session().await?;
    let (path, context) = write(&inspect.cloud, &session, kubeconfig.as_deref(), true).await?;
    Ok(output::result(
        inspect.output.format,
        &json!({"path": path, "context": context}),
        || format!("The current context in {path} is now {context}."),
    )?)
}

/// Returns the file's path and the context's name.
pub(crate) async fn write(
    cloud: &Cloud,
    session: &Session,
    chosen: Option<&Path>,
    switches: bool,
) -> Result<(String, String), Error> {
    let endpoint = session
        .endpoint()
        .await?
        .ok_or_else(|| session.no_cluster())?;
    let (file, entry) = (file(chosen)?, entry(cloud, session, endpoint).await?);
    file.merge(&entry, switches)?;
    Ok((file.path().display().to_string(), entry.context))
}

pub(super) fn file(chosen: Option<&Path>) -> Result<Kubeconfig, Error> {
    (chosen.map(Kubeconfig::at))
        .or_else(|| Kubeconfig::among(&std::env::var_os("KUBECONFIG")?))
        .or_else(|| Some(Kubeconfig::at(dirs::home_dir()?.join(".kube/config"))))
        .ok_or_else(|| Error::invalid("there is no home folder").remedy("Pass --kubeconfig."))
}

/// An EKS cluster's has eksctl's names, so that scripts which select a context keep working. A rehearsal has its
/// own, so that it never takes the place of the real cluster's entry.
pub(super) async fn entry(
    cloud: &Cloud,
    session: &Session,
    endpoint: Endpoint,
) -> Result<KubeconfigEntry, Error> {
    let (name, region) = (session.cluster(), session.region());
    let is_rehearsal = cloud.sandbox
        || cloud.profile.is_none()
            && std::env::var("AWS_ACCESS_KEY_ID").is_ok_and(|it| it == ACCESS_KEY_ID);
    let hosting = session.hosting();
    let (domain, flags) = match &hosting {
        Hosting::Eks => (String::new(), Vec::new()),
        Hosting::Ec2 => ("ec2.".to_owned(), vec!["--provider", "ec2"]),
        Hosting::Gce { project } => (format!("{project}."), vec!["--project", project]),
    };
    let suffix = match hosting {
        _ if is_rehearsal => "sandbox",
        Hosting::Eks => "eksctl.io",
        _ => "clusterwright.io",
    };
    let cluster = format!("{name}.{region}.{domain}{suffix}");
    let caller = session.caller();
    let user = match (&hosting, caller.rsplit_once('/')) {
        (Hosting::Gce { .. }, _) => caller.split('@').next().unwrap_or_default(),
        (_, Some((_, user))) => user,
        (_, None) => "iam-root-account",
    };

    let arguments = ["token", "--name", name, "--region", region]
        .into_iter()
        .chain(flags);
    let mut arguments = Vec::from_iter(arguments.map(str::to_owned));
    if let Some(store) = session.key_store().await? {
        arguments.extend(["--store".to_owned(), store]);
    }
    let mut environment = Vec::new();
    if is_rehearsal {
        arguments.push("--sandbox".to_owned());
    } else if let Some(profile) = &cloud.profile {
        arguments.extend(["--profile".to_owned(), profile.clone()]);
    } else if let Ok(profile) = std::env::var("AWS_PROFILE")
        && !matches!(hosting, Hosting::Gce { .. })
    {
        environment.push(("AWS_PROFILE".to_owned(), profile));
    }
    Ok(KubeconfigEntry {
        context: format!("{user}@{cluster}"),
        cluster,
        endpoint,
        program: super::sandbox::this_program()?.display().to_string(),
        arguments,
        environment,
    })
}
