"""Another revision of `formal`, to measure this one against."""

import io
import subprocess
import tarfile
from pathlib import Path

from formal.errors import UsageError

ROOT = Path(__file__).parents[1]


def checkout(revision: str, directory: Path) -> Path:
    """Unpack the revision. `python -m formal` in the directory then runs it, with this one's dependencies."""
    done = subprocess.run(["git", "archive", "--end-of-options", revision], cwd=ROOT, capture_output=True)
    if done.returncode != 0:
        raise UsageError(f"--beside {revision}: {done.stderr.decode().strip()}")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(directory)
    return directory
