//! The life of one cluster, from installing its programs to removing its files.

use std::convert::Infallible;
use std::path::Path;

use tokio::sync::watch::Receiver;

use super::agents::Agents;
use super::control_plane::Site;
use super::processes::Processes;
use super::{Host, endpoint, log, webhook};
use crate::error::Result;
use crate::loopback::Listener;
use crate::provider::{ControlPlane, HostedCluster};
use crate::{files, install_tools};

/// Serves the cluster until the sender of `hosted` is dropped.
pub(super) async fn run(host: Host, mut hosted: Receiver<HostedCluster>) {
    let HostedCluster { id, name, .. } = hosted.borrow().clone();
    let folder = host.folder.join(&id);
    let mut processes = Processes::new(folder.clone());
    tokio::select! {
        Err(error) = serve(&host, hosted.clone(), &folder, &mut processes) => {
            log(&name, &error);
            host.provider.control_plane_started(&id, Err(error.to_string()));
        }
        _ = hosted.wait_for(|_| false) => {}
    }
    processes.stop().await;
    // A snapshot can bring the cluster back, and holds no objects of its own.
    if host.provider.etcd_history(&id).snapshots > 0 {
        return;
    }
    if let Err(error) = files::remove_folder(&folder) {
        log(&name, error);
    }
}

async fn serve(
    host: &Host,
    hosted: Receiver<HostedCluster>,
    folder: &Path,
    processes: &mut Processes,
) -> Result<Infallible> {
    let (public, reviews) = (Listener::bind().await?, Listener::bind().await?);
    let HostedCluster {
        id, self_managed, ..
    } = hosted.borrow().clone();
    let site = Site::prepare(folder, reviews.address, self_managed.as_ref()).await?;
    let control_plane = ControlPlane {
        endpoint: format!("https://{}", public.address),
        certificate_authority: site.keys.authority.clone(),
    };
    tokio::select! {
        never = endpoint::serve(public, site.api_server, host.provider.clone(), hosted.clone()) => Ok(never),
        never = webhook::serve(reviews, host.provider.clone(), id) => Ok(never),
        failure = keep_running(host, hosted, &site, control_plane, processes) => failure,
    }
}

/// Starts the programs, and starts them again when one exits or the cluster's version or hosts change.
async fn keep_running(
    host: &Host,
    mut hosted: Receiver<HostedCluster>,
    site: &Site,
    control_plane: ControlPlane,
    processes: &mut Processes,
) -> Result<Infallible> {
    let mut unreported = Some(control_plane);
    let mut agents = Agents::new(host.provider.clone(), site.client.clone(), hosted.clone());
    loop {
        let cluster = hosted.borrow().clone();
        log(
            &cluster.name,
            format_args!("starting Kubernetes {}", cluster.version),
        );
        let tools = install_tools(&host.tools_dir, &cluster.version).await?;
        processes.stop().await;
        let version = site.start(&tools, &cluster, processes).await?;
        log(
            &cluster.name,
            format_args!("Kubernetes {version} is serving"),
        );
        host.provider
            .set_serving_version(&cluster.id, &cluster.version);
        if let Some(control_plane) = unreported.take() {
            host.provider
                .control_plane_started(&cluster.id, Ok(control_plane));
        }
        let needs_restart = |it: &HostedCluster| {
            it.version != cluster.version || it.self_managed != cluster.self_managed
        };
        tokio::select! {
            never = agents.run(&version) => return Ok(never),
            error = processes.exited() => log(&cluster.name, error),
            Ok(_) = hosted.wait_for(needs_restart) => {}
        }
    }
}
