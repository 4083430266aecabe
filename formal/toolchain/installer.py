"""A script that installs conda packages: `installer.py COMPLETE PACKAGE...`. On failure it prints the reason.

COMPLETE is the file in the prefix that marks it as whole. rattler's threads cannot be stopped: they carry on after
a failure, and crash an interpreter that is shutting down. So they get a process of their own, which ends at once.
"""

import asyncio
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from filelock import FileLock
from rattler import Gateway, VirtualPackage, install, solve


def main(complete: Path, packages: Sequence[str]) -> NoReturn:
    prefix = complete.parent
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        # The lock is held until the process is gone, and all its threads with it.
        lock = FileLock(prefix.parent / "fetch.lock")
        lock.acquire()
        if not complete.exists():
            # Packages have their prefix written into them, so they cannot be installed aside and moved.
            shutil.rmtree(prefix, ignore_errors=True)
            asyncio.run(_install(packages, prefix))
            complete.touch()
    except Exception as error:  # rattler's errors share no base class.
        print(str(error) or type(error).__name__, file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)


async def _install(packages: Sequence[str], prefix: Path) -> None:
    downloads = prefix.parent / "downloads"
    records = await solve(
        [os.environ.get("FORMAL_CONDA_CHANNEL", "conda-forge")],
        packages,
        gateway=Gateway(cache_dir=downloads / "index"),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, prefix, cache_dir=downloads / "packages", show_progress=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
