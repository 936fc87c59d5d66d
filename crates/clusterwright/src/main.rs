//! The command line: arguments in, text or JSON out. The work is in `clusterwright-lifecycle`.

mod arguments;
mod commands;
mod connection;
mod interrupt;
mod output;

use std::process::ExitCode;

use clap::Parser;

use crate::arguments::Arguments;

#[tokio::main]
async fn main() -> ExitCode {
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
    commands::run(arguments.command)
        .await
        .unwrap_or_else(|failure| {
            output::failure::report(&failure, format);
            ExitCode::FAILURE
        })
}
