"""NVIDIA's targets in order: which has all that another has, and which lie just below one."""

import re

from formal.backends.nvptx import Target
from formal.errors import UsageError, did_you_mean

# Each GPU, and the PTX version that introduced it (PTX ISA, `.target`). sm_101 became sm_110.
_PLAIN = {
    20: 20,
    30: 30,
    32: 40,
    35: 31,
    37: 41,
    50: 40,
    52: 41,
    53: 42,
    60: 50,
    61: 50,
    62: 50,
    70: 60,
    72: 61,
    75: 63,
}
_PLAIN |= {80: 70, 86: 71, 87: 74, 88: 90, 89: 78, 90: 78, 100: 86, 101: 86, 103: 88, 110: 90, 120: 87, 121: 88}
INTRODUCED = {
    **{f"sm_{number}": version for number, version in _PLAIN.items()},
    "sm_90a": 80,
    **{f"sm_{number}a": version for number, version in _PLAIN.items() if number >= 100},
    **{f"sm_{number}f": max(version, 88) for number, version in _PLAIN.items() if number >= 100},
}
VERSIONS = (60, 61, 62, 63, 64, 65, *range(70, 79), *range(80, 89), 90)
# The defaults of `#nvvm.target`. Nothing older is tried.
OLDEST = Target("sm_50", "ptx60")
# The GPUs at which instructions have been added, and the targets whose own instructions later GPUs lack.
RUNGS = tuple(f"sm_{number}" for number in (50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 103, 120))
SPECIFIC = ("sm_90a", "sm_100f", "sm_100a", "sm_103a", "sm_110a", "sm_120a")


def version_of(target: Target) -> int:
    return int(target.ptx.removeprefix("ptx"))


def is_specific(target: Target) -> bool:
    return not target.sm[-1].isdigit()


def at_least(gpu: str, version: int) -> Target:
    """The GPU with that PTX version, or with the first that knows the GPU."""
    return Target(gpu, f"ptx{max(version, INTRODUCED.get(gpu, 0), VERSIONS[0])}")


def spell(target: Target) -> str:
    return f"{target.sm}+{target.ptx}"


def in_words(target: str) -> str:
    parsed = Target.parse(target)
    return f"{parsed.sm} with PTX {version_of(parsed) / 10}"


def older_gpu(target: Target) -> Target | None:
    """The next GPU down, with the same PTX version. Below sm_90a is sm_90."""
    known = [gpu for gpu in RUNGS if INTRODUCED[gpu] <= version_of(target)]
    below = [gpu for gpu in known if Target(gpu, "").number < target.number + is_specific(target)]
    return at_least(below[-1], version_of(target)) if below else None


def older_ptx(target: Target) -> Target | None:
    """The next PTX version down, if that knows the GPU."""
    below = [version for version in VERSIONS if INTRODUCED.get(target.sm, 0) <= version < version_of(target)]
    return at_least(target.sm, below[-1]) if below else None


def siblings(target: Target) -> list[Target]:
    """The other targets that may have an instruction which is specific to this one."""
    return [at_least(gpu, version_of(target)) for gpu in SPECIFIC if is_specific(target) and gpu != target.sm]


def parse_target(text: str) -> Target:
    """A user's `sm_90a` or `sm_90a+ptx84`. With no PTX version, the newest."""
    match = re.fullmatch(r"([^+]*)(?:\+ptx(\d\d))?", text, re.ASCII)
    if match is None or match[1] not in INTRODUCED:
        hint = did_you_mean(text.partition("+")[0], INTRODUCED) if match else ""
        raise UsageError(f"there is no target {text}.{hint} Write a target as sm_90a or as sm_90a+ptx84.")
    gpu, version = match[1], int(match[2] or VERSIONS[-1])
    if version < INTRODUCED[gpu]:
        raise UsageError(f"there is no target {text}: {gpu} came with PTX {INTRODUCED[gpu] / 10}")
    return Target(gpu, f"ptx{version}")


def includes(target: Target, floor: Target) -> bool:
    """Whether the target has all that the floor has. A family is the GPUs that differ only in the last digit."""
    if floor.sm.endswith("a"):
        reaches = target.sm == floor.sm
    elif floor.sm.endswith("f"):
        reaches = is_specific(target) and target.number // 10 == floor.number // 10
    else:
        reaches = True
    return reaches and target.number >= floor.number and version_of(target) >= version_of(floor)
