"""Shows what an archive holds, with a stand-in for the binary."""

import hashlib
import subprocess
import sys
import tarfile
import tempfile
import unittest
from pathlib import Path

STAND_IN = """#!/bin/sh
case $1 in
  --version) echo clusterwright 9.8.7 ;;
  completions) echo "for $2" ;;
  manual) mkdir -p "$3" && echo page > "$3/clusterwright.1" ;;
esac
"""


def release(binary: Path, out: Path) -> subprocess.CompletedProcess[str]:
    script = Path(__file__).with_name("release.py")
    words = [sys.executable, str(script), "--binary", str(binary), "--out", str(out)]
    return subprocess.run(words, capture_output=True, text=True, check=False)


class Release(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(" it's")))
        self.binary = self.folder / "built"

    def test_the_archive_has_the_binary_completions_pages_and_examples(self) -> None:
        self.binary.write_text(STAND_IN)
        self.binary.chmod(0o755)
        archive = Path(release(self.binary, self.folder).stdout.strip())
        self.assertRegex(archive.name, r"^clusterwright-9\.8\.7-.+\.tar\.gz$")
        with tarfile.open(archive) as packed:
            members = {it.name.partition("/")[2]: it for it in packed}
        self.assertEqual(members["bin/clusterwright"].mode, 0o755)
        for name in [
            "share/zsh/site-functions/_clusterwright",
            "share/man/man1/clusterwright.1",
            "examples/eks.yaml",
            "LICENSE",
        ]:
            self.assertGreater(members[name].size, 0)
        digest = hashlib.sha256(archive.read_bytes()).hexdigest()
        stated = Path(f"{archive}.sha256").read_text()
        self.assertEqual(stated, f"{digest}  {archive.name}\n")

    def test_a_binary_that_fails_leaves_no_archive(self) -> None:
        self.binary.write_text(STAND_IN.replace('echo "for $2"', "exit 3"))
        self.binary.chmod(0o755)
        self.assertEqual(release(self.binary, self.folder).returncode, 1)
        self.assertEqual(list(self.folder.glob("*.tar.gz")), [])
