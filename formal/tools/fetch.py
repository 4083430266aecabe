"""Fetches packages from conda-forge into the user's cache, without root."""

import asyncio
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from formal.errors import ToolError


def cache_directory() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("FORMAL_CACHE") or user_cache_path("mlir-formal"))


def fetched(name: str, packages: Sequence[str]) -> Path:
    """The prefix that holds the packages, installed on first use."""
    prefix = cache_directory() / name
    complete = prefix / ".complete"
    if complete.exists():
        return prefix
    from filelock import FileLock

    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(prefix.parent / "fetch.lock"):
            if not complete.exists():
                # Packages have their prefix written into them, so they cannot be installed aside and moved.
                shutil.rmtree(prefix, ignore_errors=True)
                asyncio.run(_install(packages, prefix))
                complete.touch()
    except Exception as error:  # rattler's errors share no base class.
        reason = str(error).strip() or type(error).__name__
        raise ToolError(f"cannot fetch {' '.join(packages)} from conda-forge into {prefix}: {reason}") from error
    return prefix


async def _install(packages: Sequence[str], prefix: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    downloads = prefix.parent / "downloads"
    records = await solve(
        [os.environ.get("FORMAL_CONDA_CHANNEL", "conda-forge")],
        packages,
        gateway=Gateway(cache_dir=downloads / "index"),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, prefix, cache_dir=downloads / "packages", show_progress=False)
