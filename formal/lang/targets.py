"""The targets that have a configuration."""

from __future__ import annotations


def sm(version: int | str, *, ptx: str) -> str:
    """An NVIDIA target: `sm("90a", ptx="8.0")`."""
    return f"sm_{version}+ptx{ptx.replace('.', '')}"


def either(*targets: str) -> str:
    """All that any of the targets stands for. The first is the one that the op is compiled for."""
    return "|".join(targets)
