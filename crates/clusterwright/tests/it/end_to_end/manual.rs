//! The manual says what the program does.

use std::process::Command;

use clusterwright_testbed::repository;

use super::shell::{Ran, Shell};

/// The commands of a page, in order: each `sh` block, and what follows the prompts of each `console` block.
/// Blocks that build or install are left out, since the tests run on what they built.
fn commands_of(page: &str) -> String {
    let mut commands = String::new();
    let page = std::fs::read_to_string(repository().join(page)).unwrap();
    for (language, block) in page
        .split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|it| it.split_once('\n'))
    {
        match language {
            "sh" if ["cargo ", "python3 ", "tar "]
                .iter()
                .any(|it| block.starts_with(it)) =>
            {
                assert!(!block.contains("\nclusterwright "))
            }
            "sh" => commands += block,
            "console" => commands.extend(
                block
                    .split_inclusive('\n')
                    .filter_map(|it| it.strip_prefix("$ ")),
            ),
            _ => assert!(!block.contains("clusterwright "), "no test runs {block}"),
        }
    }
    // One that the prose has in full must be among them.
    let prose = page
        .split("```")
        .step_by(2)
        .flat_map(|it| it.split('`').skip(1).step_by(2));
    for command in prose.filter(|it| it.starts_with("clusterwright ")) {
        assert!(commands.contains(command), "no test runs `{command}`");
    }
    commands
}

fn follow(page: &str) {
    let (shell, commands) = (Shell::new(), commands_of(page));
    assert!(commands.contains("clusterwright apply") && commands.contains("clusterwright destroy"));
    Ran::of(
        Command::new("cp")
            .arg("-R")
            .args([repository().join("examples"), shell.path("examples")]),
    )
    .ok();
    if let Some(ran) = shell.script(&commands) {
        ran.ok();
    }
}

#[test]
fn the_readme_can_be_followed() {
    follow("README.md");
}

#[test]
fn getting_started_can_be_followed() {
    follow("docs/getting-started.md");
}

#[test]
fn the_references_are_current() {
    let shell = Shell::new();
    shell.run("manual --reference reference --man man").ok();
    for page in ["flags.md", "fields.md"] {
        let committed =
            std::fs::read_to_string(repository().join("docs/reference").join(page)).unwrap();
        let is_current =
            committed == std::fs::read_to_string(shell.path("reference").join(page)).unwrap();
        assert!(
            is_current,
            "run `clusterwright manual --reference docs/reference`"
        );
    }
    assert!(
        std::fs::read_to_string(shell.path("man/clusterwright-create-nodegroup.1"))
            .unwrap()
            .contains(r"node\-type")
    );
}

#[test]
fn the_completions_are_valid_and_know_both_sorts_of_command() {
    let completed = r#"
        source <(clusterwright completions bash)
        for word in ado sca; do COMP_WORDS=(clusterwright $word); COMP_CWORD=1; _clusterwright clusterwright $word clusterwright; echo $COMPREPLY; done"#;
    if let Some(ran) = Shell::new().script(completed) {
        assert_eq!(ran.ok(), "adopt\nscale\n");
    }
}
