"""Programs that some tests need, from the machine or else from conda-forge."""

import os
import shutil
import subprocess

from formal.toolchain.fetch import fetched


def path_with(*programs):
    """A value for PATH on which the programs are found."""
    missing = [name for name in programs if shutil.which(name) is None]
    return os.pathsep.join([os.environ["PATH"], *(str(fetched(name, [name]) / "bin") for name in missing)])


def git(directory, *arguments):
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    environment = {**os.environ, "PATH": path_with("git")}
    subprocess.run(["git", *settings, *arguments], cwd=directory, env=environment, check=True, capture_output=True)


def commit_all(directory):
    git(directory, "init")
    git(directory, "add", "--all")
    git(directory, "commit", "--message", "Start")
