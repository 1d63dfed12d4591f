"""A folder outside the checkout, in which a reader follows the manual."""

import contextlib
import functools
import os
import shutil
import subprocess
from pathlib import Path

from tests.install.manual import ROOT, blocks_under

TOOLCHAIN = Path(os.environ["TESSERA_TOOLCHAIN"])
WORK = TOOLCHAIN.parent / "install-test"


def output_of(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def fresh_folder(name):
    folder = WORK / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder


@functools.cache
def snapshot():
    """A git repository of the checkout as it is now, with what is not yet committed."""
    folder = fresh_folder("tessera")
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    output_of(*git, "init", "--quiet")
    output_of(*git, "--work-tree", ROOT, "add", "--all")
    output_of(*git, "commit", "--quiet", "--no-verify", "--no-gpg-sign", "--message=Snapshot")
    output_of(*git, "reset", "--quiet", "--hard")
    return folder


@functools.cache
def hiding_the_toolchain():
    """The start of a command line that sees an empty folder there, where the system allows it."""
    mount = 'mount -t tmpfs none "$0" && exec "$@"'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, str(TOOLCHAIN)]
    if shutil.which("unshare") and subprocess.run([*command, "true"]).returncode == 0:
        return command
    print("There are no user namespaces here, so the toolchain is only left out of PATH.")
    return []


class Project:
    def __init__(self, name, words):
        """`words` replaces the manual's placeholders."""
        self.folder = fresh_folder(name)
        self.words = words
        self._launcher = []
        self._environment = None

    def isolate(self, path):
        """From now on, commands get no variables but this PATH, and cannot see the toolchain."""
        self._launcher = hiding_the_toolchain()
        self._environment = {"PATH": ":".join(map(str, path)), "HOME": str(self.folder)}

    def run(self, commands, echo=True):
        if echo:
            print(*(f"$ {line}" for line in commands.splitlines()), sep="\n", flush=True)
        command = [*self._launcher, "bash", "-euo", "pipefail", "-c", commands]
        result = subprocess.run(
            command, cwd=self.folder, env=self._environment, text=True, stdout=subprocess.PIPE
        )
        if echo or result.returncode != 0:
            print(result.stdout, end="", flush=True)
        assert result.returncode == 0, f"exit status {result.returncode}"
        return result.stdout

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def read(self, name):
        return (self.folder / name).read_text()

    def do(self, block):
        """Writes the block's file or runs its commands, and returns what they print."""
        text = block.text
        for word, meaning in self.words.items():
            text = text.replace(word, str(meaning))
        if block.is_last_entry:
            self.write(block.file, self.read(block.file).rpartition("\n\n")[0] + "\n\n" + text)
        elif block.file:
            self.write(block.file, text)
        return self.run(text) if block.is_commands else ""

    def follow(self, heading, page="install.md"):
        """Does all that the section says, and returns what its last block prints."""
        return [self.do(block) for block in blocks_under(page, heading)][-1]

    @contextlib.contextmanager
    def bazel_server(self):
        """Ends the server and deletes its outputs. The disk cache keeps what was compiled."""
        try:
            yield
        finally:
            subprocess.run(["tools/bazel", "clean", "--expunge"], cwd=self.folder)
