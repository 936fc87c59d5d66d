//! Which version of an addon a file means.

use clusterwright_spec::AddonVersion;

use crate::eks::Addon;

/// Holds `WISH=VERSION`, so that `latest` and partial versions are resolved once.
pub(in crate::cluster) const PIN_TAG: &str = "clusterwright.io/version";

/// The version as the file words it, if it gives one.
pub(super) fn wish(version: &AddonVersion) -> Option<&str> {
    match version {
        AddonVersion::Default => None,
        AddonVersion::Latest => Some("latest"),
        AddonVersion::Matching(text) => Some(text),
    }
}

/// The version that a wish has come to mean for a live addon.
pub(super) fn settled<'a>(wish: &'a str, live: &'a Addon) -> Option<&'a str> {
    let pin = live.tags.get(PIN_TAG).and_then(|it| it.split_once('='));
    (pin.filter(|it| it.0 == wish).map(|it| it.1)).or((wish == live.version).then_some(wish))
}

/// The offered version that is called `wish`, or else the highest that it is a part of. Whole
/// numbers go first, so that `1.1` does not mean 1.19 while there is a 1.1.
pub(super) fn choose<'a>(wish: &str, offered: &'a [String]) -> Option<&'a String> {
    let highest = |fits: &dyn Fn(&str) -> bool| {
        offered
            .iter()
            .filter(|it| fits(it))
            .max_by_key(|it| numbers(it))
    };
    highest(&|it| wish == "latest" || it == wish)
        .or_else(|| highest(&|it| it.contains(wish) && numbers(it).starts_with(&numbers(wish))))
        .or_else(|| highest(&|it| it.contains(wish)))
}

/// `[1, 19, 2, 10]` of `v1.19.2-eksbuild.10`.
pub(super) fn numbers(version: &str) -> Vec<u64> {
    version
        .split(|it: char| !it.is_ascii_digit())
        .filter_map(|it| it.parse().ok())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_highest_match_is_found_by_number() {
        let offered = [
            "v1.1.0-eksbuild.1",
            "v1.19.2-eksbuild.10",
            "v1.19.2-eksbuild.9",
            "v1.19.2-eksbuild.1",
            "v1.9.0-eksbuild.1",
        ]
        .map(String::from);
        let cases = [
            ("latest", Some("v1.19.2-eksbuild.10")),
            ("1.19", Some("v1.19.2-eksbuild.10")),
            ("v1.19.2-eksbuild.1", Some("v1.19.2-eksbuild.1")),
            ("1.1", Some("v1.1.0-eksbuild.1")),
            ("eksbuild.9", Some("v1.19.2-eksbuild.9")),
            ("2.0", None),
        ];
        for (wish, version) in cases {
            assert_eq!(
                choose(wish, &offered).map(String::as_str),
                version,
                "{wish}"
            );
        }
    }
}
