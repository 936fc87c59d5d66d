//! Telling eksctl's commands from our own, and parsing either.

use std::ffi::OsString;
use std::path::Path;

use clap::{CommandFactory, Parser};
use clusterwright_engine::Error;

use crate::arguments::{Arguments, Command};
use crate::eksctl::{self, Eksctl};

pub(crate) enum Invocation {
    Own(Box<Command>),
    Eksctl(Box<Eksctl>),
    /// One of eksctl's commands that we lack.
    Unsupported(Error),
}

pub(crate) fn parse(words: Vec<OsString>) -> Result<Invocation, clap::Error> {
    let is_linked = words
        .first()
        .is_some_and(|it| Path::new(it).file_stem().is_some_and(|it| it == "eksctl"));
    let (verb, noun) = eksctl::command_in(&words);
    if let Some(error) = eksctl::advice(&verb, &noun) {
        return Ok(Invocation::Unsupported(error));
    }
    // Our own work under either name, since a kubeconfig or the sandbox may run this very file.
    let is_own = Arguments::command().find_subcommand(&verb).is_some()
        && (verb != "upgrade" || noun.is_empty());
    if !is_own && (is_linked || Eksctl::command().find_subcommand(&verb).is_some()) {
        let parsed = Eksctl::try_parse_from(eksctl::without_go_switches(words));
        return Ok(Invocation::Eksctl(Box::new(
            parsed.map_err(eksctl::with_way_to_fields)?,
        )));
    }
    Ok(Invocation::Own(Box::new(
        Arguments::try_parse_from(words)?.command,
    )))
}

/// Both sorts in one tree, for completions and the manual.
pub(crate) fn every_command() -> clap::Command {
    let add = |all: clap::Command, verb: &clap::Command| match all.find_subcommand(verb.get_name())
    {
        Some(_) => all.mut_subcommand(verb.get_name(), |it| {
            it.subcommands(verb.get_subcommands().cloned())
        }),
        None => all.subcommand(verb.clone()),
    };
    Eksctl::command()
        .get_subcommands()
        .fold(Arguments::command(), add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_flag_clashes_with_another() {
        Arguments::command().debug_assert();
        Eksctl::command().debug_assert();
    }
}
