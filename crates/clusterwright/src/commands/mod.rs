//! One file for each command.

mod adopt;
pub(crate) mod apply;
mod controller;
pub(crate) mod destroy;
mod export;
mod history;
mod init;
pub(crate) mod kubeconfig;
mod manual;
mod pause;
mod permissions;
mod plan;
mod restore;
mod rotate;
pub(crate) mod sandbox;
mod schema;
mod status;
mod token;
mod unlock;
mod upgrade;
mod validate;

use std::process::ExitCode;

use clusterwright_lifecycle::Failure;

use crate::arguments::Command;

pub(crate) async fn run(command: Command) -> Result<ExitCode, Failure> {
    match command {
        Command::Plan(arguments) => return plan::run(&arguments).await,
        Command::Controller(arguments) => return Ok(controller::run(&arguments).await),
        Command::Init(arguments) => init::run(&arguments)?,
        Command::Schema(_) => schema::run()?,
        Command::Validate(arguments) => validate::run(&arguments).await?,
        Command::Apply(arguments) => apply::run(&arguments).await?,
        Command::Rotate(arguments) => rotate::run(&arguments).await?,
        Command::Upgrade(arguments) => upgrade::run(&arguments).await?,
        Command::Restore(arguments) => restore::run(&arguments).await?,
        Command::Pause(arguments) => pause::pause(&arguments).await?,
        Command::Resume(arguments) => pause::resume(&arguments).await?,
        Command::Destroy(arguments) => destroy::run(&arguments).await?,
        Command::Status(arguments) => status::run(&arguments).await?,
        Command::History(arguments) => history::run(&arguments).await?,
        Command::Kubeconfig(arguments) => kubeconfig::run(&arguments).await?,
        Command::Token(arguments) => token::run(&arguments).await?,
        Command::Unlock(arguments) => unlock::run(&arguments).await?,
        Command::Export(arguments) => export::run(&arguments).await?,
        Command::Adopt(arguments) => adopt::run(&arguments).await?,
        Command::Permissions(arguments) => permissions::run(&arguments)?,
        Command::Completions(arguments) => manual::completions(&arguments)?,
        Command::Manual(arguments) => manual::run(&arguments)?,
        Command::Sandbox(command) => sandbox::run(&command).await?,
    }
    Ok(ExitCode::SUCCESS)
}
