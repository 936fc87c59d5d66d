//! The command line: arguments in, text or JSON out. The work is in `clusterwright-lifecycle`.

mod arguments;
mod commands;
mod connection;
mod eksctl;
mod interrupt;
mod invocation;
mod output;

use std::process::ExitCode;

use tokio::runtime::Builder;

use crate::arguments::{Command, Format};
use crate::invocation::Invocation;

fn main() -> ExitCode {
    // Fails only if a provider is installed already, and there is no other to install.
    rustls::crypto::aws_lc_rs::default_provider()
        .install_default()
        .ok();

    let invocation = match invocation::parse(std::env::args_os().collect()) {
        Ok(invocation) => invocation,
        // clap would exit with 2, which is how `plan --detailed-exitcode` reports changes.
        Err(error) => {
            error.print().ok();
            return ExitCode::from(u8::from(error.use_stderr()));
        }
    };
    let command = match &invocation {
        Invocation::Own(command) => Some(&**command),
        _ => None,
    };
    let format = command.map_or(Format::Text, Command::format);
    let mut runtime = match command {
        // It mostly waits, and every further thread would keep a heap as large as the first's.
        Some(Command::Controller(_)) => Builder::new_current_thread(),
        _ => Builder::new_multi_thread(),
    };
    let runtime = runtime
        .enable_all()
        .build()
        .expect("the system has room for a runtime");
    let run = async {
        match invocation {
            Invocation::Own(command) => commands::run(*command).await,
            Invocation::Eksctl(command) => eksctl::run(*command).await.map(|()| ExitCode::SUCCESS),
            Invocation::Unsupported(error) => Err(error.into()),
        }
    };
    runtime.block_on(run).unwrap_or_else(|failure| {
        output::failure::report(&failure, format);
        ExitCode::FAILURE
    })
}
