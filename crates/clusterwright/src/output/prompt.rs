//! Asking for approval.

use std::io::{IsTerminal, Write};

use clusterwright_engine::Error;

/// Succeeds only if someone at a terminal types `expected`. Where that is "yes", "y" will do.
pub(crate) fn confirm(question: &str, expected: &str) -> Result<(), Error> {
    if !(std::io::stdin().is_terminal() && std::io::stderr().is_terminal()) {
        return Err(
            Error::invalid("this needs approval, and there is no terminal to ask on")
                .remedy("Nothing was changed. Pass --yes to approve."),
        );
    }
    let mut answer = String::new();
    write!(
        std::io::stderr(),
        "\n{question} Type `{expected}` to go ahead: "
    )
    .and_then(|()| std::io::stdin().read_line(&mut answer))
    .map_err(|error| Error::invalid(format!("cannot read an answer: {error}")))?;
    let answer = answer.trim();
    if answer == expected || expected == "yes" && matches!(&*answer.to_lowercase(), "y" | "yes") {
        return Ok(());
    }
    Err(Error::invalid("not approved, so nothing was changed"))
}
