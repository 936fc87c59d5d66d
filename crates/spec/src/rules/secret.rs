//! Guesses at what is secret.

use std::sync::LazyLock;

use regex_lite::Regex;

/// Whether the value of a field or variable is likely to be a secret.
pub(crate) fn looks_secret(name: &str, text: &str) -> bool {
    !text.is_empty() && (names_secret(name) || holds_secret(text))
}

/// Whether `text` holds a private key in PEM's, OpenSSH's, PGP's or PuTTY's form.
pub(crate) fn holds_private_key(text: &str) -> bool {
    ["PRIVATE KEY--", "PRIVATE KEY BLOCK", "PuTTY-User-Key-File"]
        .iter()
        .any(|mark| text.contains(mark))
}

/// Whether `text` holds a private key, a URL with a password, or a well-known kind of token.
pub(crate) fn holds_secret(text: &str) -> bool {
    static TOKENS: LazyLock<Regex> = LazyLock::new(|| {
        let patterns = [
            r"://[^/\s:@]*:[^/\s@$]+@",
            r"\b(AKIA|ASIA)[A-Z0-9]{16}\b",
            r"\b(AIza|gh[opsu]_|github_pat_|glpat-|xox[abp]-|ya29\.)[\w-]{16}",
            r"\beyJ[\w-]{8,}\.eyJ",
        ];
        Regex::new(&patterns.join("|")).expect("the patterns are valid")
    });
    holds_private_key(text) || TOKENS.is_match(text)
}

/// Whether a variable of this name is likely to hold a secret, and not just the way to one.
fn names_secret(name: &str) -> bool {
    const ENDINGS: [&str; 13] = [
        "PASSWORD",
        "PASSWD",
        "PASSPHRASE",
        "_PASS",
        "_PWD",
        "SECRET",
        "TOKEN",
        "CREDENTIAL",
        "APIKEY",
        "API_KEY",
        "ACCESS_KEY",
        "PRIVATE_KEY",
        "LICENSE_KEY",
    ];
    const POINTERS: [&str; 8] = [
        "_ARN", "_DIR", "_FILE", "_ID", "_NAME", "_PATH", "_TTL", "_URL",
    ];
    let name = format!("_{}_", name.to_ascii_uppercase());
    let has =
        |word: &&str| name.contains(&format!("{word}_")) || name.contains(&format!("{word}S_"));
    ENDINGS.iter().any(has)
        && !POINTERS
            .iter()
            .any(|end| name.ends_with(&format!("{end}_")))
}
