//! The command line: arguments in, text or JSON out. The work is in `clusterwright-lifecycle`.

mod arguments;
mod commands;
mod connection;
mod interrupt;
mod output;

use std::process::ExitCode;

use clap::Parser;
use tokio::runtime::Builder;

use crate::arguments::{Arguments, Command};

fn main() -> ExitCode {
    // Fails only if a provider is installed already, and there is no other to install.
    rustls::crypto::aws_lc_rs::default_provider()
        .install_default()
        .ok();

    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        // clap would exit with 2, which is how `plan --detailed-exitcode` reports changes.
        Err(error) => {
            error.print().ok();
            return ExitCode::from(u8::from(error.use_stderr()));
        }
    };
    let format = arguments.command.format();
    let mut runtime = match arguments.command {
        // It mostly waits, and every further thread would keep a heap as large as the first's.
        Command::Controller(_) => Builder::new_current_thread(),
        _ => Builder::new_multi_thread(),
    };
    let runtime = runtime
        .enable_all()
        .build()
        .expect("the system has room for a runtime");
    runtime
        .block_on(commands::run(arguments.command))
        .unwrap_or_else(|failure| {
            output::failure::report(&failure, format);
            ExitCode::FAILURE
        })
}
