//! Pages of a listing. A token holds the last key served, so it survives creations and deletions.

use crate::wire::{Fault, Params};

const TOKEN_PREFIX: &str = "after-";

/// How one operation pages.
pub(super) struct Paging {
    pub(super) token: &'static str,
    pub(super) size: &'static str,
    pub(super) sizes: std::ops::RangeInclusive<usize>,
    pub(super) default_size: usize,
    /// The error code for a token that this cloud did not issue.
    pub(super) bad_token: &'static str,
}

pub(super) struct Page<T> {
    pub(super) items: Vec<T>,
    pub(super) next: Option<String>,
}

impl Paging {
    /// Cuts the requested page out of `entries`, which are keys with their items, in any order.
    pub(super) fn page<K: AsRef<str>, T>(
        &self,
        params: Params,
        entries: impl IntoIterator<Item = (K, T)>,
    ) -> Result<Page<T>, Fault> {
        let size = params
            .within(self.size, self.sizes.clone())?
            .unwrap_or(self.default_size);
        self.page_of(size, params, entries)
    }

    /// Like [`Self::page`], for a caller that has settled the size itself.
    pub(super) fn page_of<K: AsRef<str>, T>(
        &self,
        size: usize,
        params: Params,
        entries: impl IntoIterator<Item = (K, T)>,
    ) -> Result<Page<T>, Fault> {
        let mut entries: Vec<_> = entries.into_iter().collect();
        if let Some(token) = params.text(self.token) {
            let last = token
                .strip_prefix(TOKEN_PREFIX)
                .and_then(|key| hex::decode(key).ok());
            let last = last.ok_or_else(|| {
                Fault::new(self.bad_token, format!("The token '{token}' is invalid."))
            })?;
            entries.retain(|(key, _)| key.as_ref().as_bytes() > last.as_slice());
        }
        entries.sort_by(|a, b| a.0.as_ref().cmp(b.0.as_ref()));
        let more = entries.len() > size;
        entries.truncate(size);
        let last = entries.last().filter(|_| more);
        let next = last.map(|(key, _)| format!("{TOKEN_PREFIX}{}", hex::encode(key.as_ref())));
        Ok(Page {
            items: entries.into_iter().map(|(_, item)| item).collect(),
            next,
        })
    }
}
