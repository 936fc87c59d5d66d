//! Programs that the product itself runs.

/// Whether the program is on `PATH`. Without it the test is to be skipped, and under CI it fails.
#[expect(clippy::print_stderr, reason = "a skipped test says why")]
pub fn is_installed(program: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    if std::env::split_paths(&path).any(|it| it.join(program).is_file()) {
        return true;
    }
    assert!(std::env::var_os("CI").is_none(), "{program} is not on PATH");
    eprintln!("skipped: {program} is not on PATH, where tools/test.py puts it");
    false
}
