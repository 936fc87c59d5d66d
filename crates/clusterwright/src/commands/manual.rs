//! What is generated from the commands and the formats: completions, man pages and references.

use std::path::Path;

use clap::{Arg, Command};
use clusterwright_engine::Error;

use crate::arguments::{Completions, Manual};
use crate::{invocation, output};

pub(super) fn completions(arguments: &Completions) -> Result<(), Error> {
    let mut script = Vec::new();
    clap_complete::generate(
        arguments.shell,
        &mut invocation::every_command(),
        "clusterwright",
        &mut script,
    );
    output::print(String::from_utf8_lossy(&script).trim_end())
}

pub(super) fn run(Manual { man, reference }: &Manual) -> Result<(), Error> {
    let write = |folder: &Path, fill: &dyn Fn() -> std::io::Result<()>| {
        let written = std::fs::create_dir_all(folder).and_then(|()| fill());
        written.map_err(|error| {
            Error::invalid(format!("cannot write to {}: {error}", folder.display()))
        })
    };
    if let Some(folder) = man {
        write(folder, &|| {
            clap_mangen::generate_to(invocation::every_command(), folder)
        })?;
    }
    if let Some(folder) = reference {
        write(folder, &|| std::fs::write(folder.join("flags.md"), flags()))?;
        write(folder, &|| {
            std::fs::write(folder.join("fields.md"), fields())
        })?;
    }
    Ok(())
}

const GENERATED: &str = "`clusterwright manual --reference docs/reference` writes this page.";

fn cell(text: &str) -> String {
    text.replace('|', "\\|")
        .replace('<', "&lt;")
        .replace('\n', " ")
}

fn flags() -> String {
    let mut root = invocation::every_command().disable_help_subcommand(true);
    root.build();
    let mut page = format!("# Every command and flag\n\n{GENERATED}\n");
    let mut commands = Vec::from_iter(
        root.get_subcommands()
            .map(|it| (it.get_name().to_owned(), it)),
    );
    commands.reverse();
    let is_of_cloud = |arg: &&Arg| arg.get_help_heading() == Some("Cloud");
    let plan = root
        .find_subcommand("plan")
        .into_iter()
        .flat_map(Command::get_arguments);
    page += &format!(
        "\nThe commands that use a cloud have these besides their own:\n{}",
        table(plan.filter(is_of_cloud))
    );
    while let Some((name, command)) = commands.pop() {
        let below = command
            .get_subcommands()
            .map(|it| (format!("{name} {}", it.get_name()), it));
        commands.extend(Vec::from_iter(below).into_iter().rev());
        let own = command
            .get_arguments()
            .filter(|it| !it.is_hide_set() && it.get_id() != "help" && !is_of_cloud(it));
        let own = Vec::from_iter(own);
        if !command.is_hide_set() && (!own.is_empty() || !command.has_subcommands()) {
            let about = command
                .get_about()
                .map(ToString::to_string)
                .unwrap_or_default();
            page += &format!("\n## {name}\n\n{about}.\n{}", table(own.into_iter()));
        }
    }
    page
}

fn table<'a>(arguments: impl Iterator<Item = &'a Arg>) -> String {
    let row = |arg: &Arg| {
        let short = arg
            .get_short()
            .map(|it| format!("-{it}, "))
            .unwrap_or_default();
        let choices = Vec::from_iter(
            arg.get_possible_values()
                .iter()
                .map(|it| format!("`{}`", it.get_name())),
        );
        let choices = if choices.is_empty() {
            String::new()
        } else {
            format!(": {}", choices.join(", "))
        };
        format!(
            "| `{short}{arg}` | {}{choices} |\n",
            cell(&arg.get_help().map(ToString::to_string).unwrap_or_default())
        )
    };
    let rows = String::from_iter(arguments.map(row));
    if rows.is_empty() {
        rows
    } else {
        format!("\n| Flag | Does |\n|---|---|\n{rows}")
    }
}

fn fields() -> String {
    let mut page =
        format!("# Every field\n\n{GENERATED} `clusterwright schema` gives an editor the same.\n");
    for (kind, fields) in clusterwright_spec::field_reference() {
        page += &format!("\n## {kind}\n\n| Field | Holds | Means |\n|---|---|---|\n");
        page.extend(fields.iter().map(|[path, form, meaning]| {
            format!("| `{path}` | {} | {} |\n", cell(form), cell(meaning))
        }));
    }
    page
}
