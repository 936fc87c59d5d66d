#!/usr/bin/env python3
"""Run every check and test, after installing the tools that they need.

Python packages and Kubernetes programs go into the user's cache folder.
"""

from __future__ import annotations

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import venv
from pathlib import Path

TOOLS = Path(__file__).resolve().parent
CACHE = (
    Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "clusterwright"
)


def run(program: str | Path, arguments: str, *paths: Path) -> None:
    """Run a command in the checkout, and exit if it fails."""
    words = [str(program), *arguments.split(), *map(str, paths)]
    print(f"$ {shlex.join(words)}", flush=True)
    if subprocess.run(words, cwd=TOOLS.parent, check=False).returncode != 0:
        sys.exit(f"failed: {shlex.join(words)}")


def install_python_packages() -> Path:
    """Return a Python that has moto, botocore, the AWS CLI and the linters."""
    folder = CACHE / "python"
    python, installed = folder / "bin" / "python", folder / "requirements.txt"
    wanted = TOOLS / "requirements.txt"
    if not installed.exists() or installed.read_text() != wanted.read_text():
        venv.create(folder, clear=True, symlinks=True, with_pip=True)
        run(python, "-m pip install --quiet --requirement", wanted)
        shutil.copy(wanted, installed)
    return python


def lint_shell_scripts() -> None:
    """Run shellcheck, from PATH or from conda-forge."""
    folder = CACHE / "shellcheck"
    shellcheck = Path(shutil.which("shellcheck") or folder / "bin" / "shellcheck")
    if not shellcheck.exists() and shutil.which("micromamba"):
        run("micromamba", "create -qy -c conda-forge shellcheck -p", folder)
    if shellcheck.exists():
        run(shellcheck, ".ci/run")
    elif "CI" in os.environ:
        sys.exit("failed: neither shellcheck nor micromamba is installed")
    else:
        print("skipped: shellcheck is not installed")


def main() -> None:
    """Run the quick checks first."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--full",
        action="store_true",
        help="crash at every mutating call, not at a sample",
    )
    if parser.parse_args().full:
        os.environ["CLUSTERWRIGHT_SWEEP"] = "full"

    python = install_python_packages()
    os.environ.setdefault("CLUSTERWRIGHT_TOOLS", str(CACHE / "tools"))
    os.environ["CLUSTERWRIGHT_TEST_PYTHON"] = str(python)
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    # A shared target folder may hold tests that were built in another checkout.
    os.environ["INSTA_WORKSPACE_ROOT"] = str(TOOLS.parent)

    run("cargo", "fmt --all --check")
    lint_shell_scripts()
    run(python, "-m ruff check --no-cache tools")
    run(python, "-m ruff format --no-cache --check tools")
    sources = sorted(
        path for path in TOOLS.glob("*.py") if not path.name.startswith("test_")
    )
    run(python, "-m mypy --strict --cache-dir", CACHE / "mypy", *sources)
    run(python, "-m unittest discover --start-directory tools -p test_*.py")
    run("cargo", "clippy --locked --workspace --all-targets -- -D warnings")
    # With their output captured, skipped tests could not say so.
    run("cargo", "test --locked --workspace --no-fail-fast -- --nocapture")


if __name__ == "__main__":
    main()
