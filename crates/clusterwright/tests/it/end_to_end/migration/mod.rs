//! Coming from eksctl, with a cluster, a script and a review process. Each story is a Bash script, as
//! its user would have it.

use clusterwright_testbed::repository;

use super::shell::Shell;

/// Runs one of this folder's scripts against a new sandbox.
fn play(name: &str) {
    let folder = repository().join("crates/clusterwright/tests/it/end_to_end/migration");
    let script = shlex::try_quote(folder.join(name).to_str().unwrap())
        .unwrap()
        .into_owned();
    let script = format!(
        "clusterwright sandbox up --speed 200\neval \"$(clusterwright sandbox env)\"\nbash -x {script}"
    );
    if let Some(ran) = Shell::new().script(&script) {
        ran.ok();
    }
}

#[test]
fn a_cluster_as_eksctl_leaves_it_is_exported_adopted_edited_and_destroyed() {
    play("adoption.sh");
}

#[test]
fn a_script_for_eksctl_runs_through_a_link() {
    play("commands.sh");
}

#[test]
fn the_printed_permissions_serve_an_operator_and_a_reviewer() {
    play("review.sh");
}
