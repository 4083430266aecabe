"""The targets that have a configuration. A term holds only names, so a set of targets is written as one."""

from functools import cache

from formal.facts import Target

_VERSION, _OR = "+ptx", "|"


def sm(version: int | str, *, ptx: str) -> str:
    """An NVIDIA target and those that have all it has: `sm("90a", ptx="8.0")`."""
    return f"sm_{version}{_VERSION}{ptx.replace('.', '')}"


def either(*targets: str) -> str:
    """All that any of the targets stands for. The first is the one that the op is compiled for."""
    return _OR.join(targets)


@cache
def targets_in(name: str) -> tuple[Target, ...]:
    parts = (one.partition(_VERSION) for one in name.split(_OR) if one)
    return tuple(Target(chip, int(v)) if v.isdecimal() else Target(chip + sign + v) for chip, sign, v in parts)


def name_of(target: Target) -> str:
    """As `--target` takes it."""
    return f"{target.chip}{_VERSION}{target.version}" if target.version else target.chip
