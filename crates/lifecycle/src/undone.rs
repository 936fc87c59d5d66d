//! Saying when a plan takes back what a colleague or a command has done.

use clusterwright_engine::{Change, Record, Records, Revision};
use futures::StreamExt;

use crate::pins::{Edits, Pin};
use crate::provider::Provider;
use crate::steward::Steward;

/// How far back a plan looks for colleagues' revisions.
const REVISIONS_CHECKED: usize = 10;
const READS_AT_ONCE: usize = 16;

impl<P: Provider> Steward<P> {
    /// Names the revisions that these changes would take back: those that others have made since the
    /// caller's last, and those of commands that edited the recorded files.
    pub(crate) async fn undone(
        &self,
        records: &Records,
        record: &Record,
        changes: &[Change],
        is_edit: bool,
    ) -> Vec<String> {
        let newest_first = || {
            record
                .revisions
                .iter()
                .rev()
                .filter(|_| !changes.is_empty())
        };
        let theirs = newest_first()
            .take(REVISIONS_CHECKED)
            .take_while(|it| it.who != self.provider.place().caller)
            .count();
        // One command that undoes another means to.
        let edits = Edits::read(Some(record))
            .ok()
            .flatten()
            .filter(|_| !is_edit)
            .unwrap_or_default();
        let is_commands = |it: &Revision| edits.0.contains(&it.digest);
        let suspects = newest_first()
            .enumerate()
            .filter(|(age, it)| *age < theirs || is_commands(it));
        let checks =
            Vec::from_iter(suspects.map(|(_, it)| check(records, it, changes, is_commands(it))));
        let found: Vec<_> = futures::stream::iter(checks)
            .buffered(READS_AT_ONCE)
            .collect()
            .await;
        found.into_iter().flatten().collect()
    }
}

async fn check(
    records: &Records,
    revision: &Revision,
    changes: &[Change],
    is_commands: bool,
) -> Option<String> {
    let earlier = records.detail(revision).await.ok()??.changes;
    let undone = changes
        .iter()
        .filter(|change| earlier.iter().any(|it| change.undoes(it)));
    let keys = Vec::from_iter(undone.map(|change| change.key().to_string())).join(", ");
    let Revision {
        number,
        who,
        when,
        command,
        ..
    } = revision;
    (!keys.is_empty()).then(|| match is_commands {
        true => format!(
            "This undoes revision {number}, which {who} made at {when:.0} with `{command}`: {keys}. To keep it, add it to the file; `clusterwright export` shows how."
        ),
        false => format!("This undoes revision {number}, which {who} applied at {when:.0}: {keys}."),
    })
}
