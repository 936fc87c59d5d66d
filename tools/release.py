#!/usr/bin/env python3
"""Build this machine's release archive: the binary, completions, man pages and manual.

It prints the archive's path, and writes its SHA-256 beside it.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
COMPLETIONS = {
    "bash": "share/bash-completion/completions/clusterwright",
    "fish": "share/fish/vendor_completions.d/clusterwright.fish",
    "zsh": "share/zsh/site-functions/_clusterwright",
}
FILES = ["LICENSE", "README.md"]
FOLDERS = ["charts", "docs", "examples"]


def output(*words: str | Path) -> str:
    """Return what a command prints, and exit if it fails."""
    ran = subprocess.run(
        words, cwd=REPOSITORY, stdout=subprocess.PIPE, text=True, check=False
    )
    if ran.returncode != 0:
        sys.exit(f"failed: {' '.join(map(str, words))}")
    return ran.stdout


def build() -> Path:
    """Return an optimised binary."""
    command = "cargo build --locked --release --bin clusterwright --message-format json-render-diagnostics"
    messages = map(json.loads, output(*command.split()).splitlines())
    return next(Path(it["executable"]) for it in messages if it.get("executable"))


def lay_out(binary: Path, folder: Path) -> None:
    """Fill a folder whose bin and share can be copied into a prefix such as ~/.local."""
    (folder / "bin").mkdir(parents=True)
    shutil.copy(binary, folder / "bin" / "clusterwright")
    for shell, place in COMPLETIONS.items():
        (folder / place).parent.mkdir(parents=True)
        (folder / place).write_text(output(binary, "completions", shell))
    output(binary, "manual", "--man", folder / "share" / "man" / "man1")
    for name in FILES:
        shutil.copy(REPOSITORY / name, folder)
    for name in FOLDERS:
        shutil.copytree(REPOSITORY / name, folder / name)


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Keep the builder's account out, since tar as root would restore it."""
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def main() -> None:
    """Build, lay out and pack."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, help="pack this one, and build nothing")
    parser.add_argument(
        "--out", type=Path, default=Path("dist"), help="the folder (default: dist)"
    )
    arguments = parser.parse_args()
    binary = arguments.binary.resolve() if arguments.binary else build()
    if not binary.is_file():
        sys.exit(f"failed: {binary} is no file")
    version = output(binary, "--version").split()[-1]
    target = output("rustc", "--print", "host-tuple").strip()
    name = f"clusterwright-{version}-{target}"
    archive = arguments.out / f"{name}.tar.gz"
    arguments.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        lay_out(binary, Path(scratch) / name)
        with tarfile.open(archive, "w:gz", compresslevel=6) as packed:
            packed.add(Path(scratch) / name, name, filter=without_owner)
    with archive.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    Path(f"{archive}.sha256").write_text(f"{digest}  {archive.name}\n")
    print(archive)


if __name__ == "__main__":
    main()
