"""NVIDIA's targets, as `llc` and `ptxas` know them."""

import re
from functools import cached_property

from formal.backends.llvm_stages import Select, llc_names
from formal.backends.nvptx.ptxas import Assemble, listed_gpus, takes
from formal.execute.stages import Stage
from formal.facts import Target
from formal.toolchain.tools import Toolchain

_TRIPLE = "-mtriple=nvptx64-nvidia-cuda"
# The defaults of `#nvvm.target`. Nothing older is tried.
OLDEST = Target("sm_50", 60)
# Most instructions of today's GPUs are found on this one, so the search for a target starts near it.
_LIKELIEST = 100


def number(chip: str) -> int:
    return int(re.sub(r"\D", "", chip) or 0)


def is_specific(chip: str) -> bool:
    """Whether it has instructions that later GPUs lack."""
    return not chip[-1].isdigit()


def has(target: Target, minimum: Target) -> bool:
    """An `a` target stands for its GPU alone, and an `f` target for the GPUs that differ only in the last digit."""
    own, least = number(target.chip), number(minimum.chip)
    if minimum.chip.endswith("a"):
        reaches = target.chip == minimum.chip
    else:
        reaches = not is_specific(minimum.chip) or (is_specific(target.chip) and own // 10 == least // 10)
    return reaches and own >= least and not 0 < target.version < minimum.version


class Targets:
    """Those of one toolchain. Each answer is asked of the tools when it is first needed."""

    def __init__(self, tools: Toolchain) -> None:
        self._tools = tools
        names = llc_names(tools, _TRIPLE, r"sm_\d+[a-z]?|ptx\d+")
        self.chips = sorted((name for name in names if name.startswith("sm_")), key=lambda c: (number(c), c))
        self.versions = sorted(number(name) for name in names if name.startswith("ptx"))

    @staticmethod
    def of(tools: Toolchain) -> "Targets":
        return tools.once("NVIDIA's targets", lambda: Targets(tools))

    def first_version(self, chip: str) -> int:
        """`llc` writes the oldest PTX that knows the GPU, unless it is asked for another."""

        def ask() -> int:
            done = self._tools.run("llc", [_TRIPLE, f"-mcpu={chip}"])
            if (found := re.search(r"^\.version (\d+)\.(\d)$", done.stdout, re.MULTILINE)) is None:
                raise self._tools.broken("llc", f"compile an empty module for {chip}", done)
            return int(found[1] + found[2])

        return self._tools.once(("first PTX", chip), ask)

    def at_least(self, chip: str, version: int) -> Target:
        return Target(chip, max(version, self.first_version(chip), OLDEST.version))

    @cached_property
    def newest_version(self) -> int:
        """The newest PTX that both `llc` and `ptxas` know."""
        usable = (v for v in reversed(self.versions) if self._gpu(OLDEST.chip, v))
        return next(usable, self.versions[-1]) if self._tools.find("ptxas") else self.versions[-1]

    @cached_property
    def assembled(self) -> list[str]:
        """The GPUs that both `llc` and `ptxas` know."""
        listed = listed_gpus(self._tools)
        recent = (chip for chip in self.chips if number(chip) >= number(OLDEST.chip))
        return [chip for chip in recent if chip in listed or number(chip) < number(self._oldest_gpu)]

    @cached_property
    def capable(self) -> list[Target]:
        """Between them they have every instruction. Those that are too new for `ptxas` come last."""
        if not self.chips:
            return [OLDEST]
        chips = [chip for chip in self.chips if chip.endswith("a")] or self.chips[-1:]
        chips.sort(key=lambda chip: (number(chip) % 10 > 0, abs(number(chip) - _LIKELIEST)))
        whole = [target for chip in chips if self.knows(target := Target(chip, self.newest_version))]
        newest = self.versions[-1]
        # If `ptxas` knows the newest PTX, a GPU that it lacks was renamed or dropped.
        too_new = chips if newest > self.newest_version or not whole else []
        return [*whole, *(Target(chip, newest) for chip in too_new)]

    def knows(self, target: Target) -> bool:
        return not self.stages(target, False)[1]

    def stages(self, target: Target, thorough: bool) -> tuple[tuple[Stage, ...], str]:
        """The stages that this toolchain has for a target, and why any is missing."""
        chip, version = target.chip, target.version
        if chip not in self.chips or version not in self.versions:
            lacks = f"lacks {chip} with ptx{version}" if self.chips else "is missing or built without NVPTX"
            return (), f"llc {lacks}"
        select = Select("llc", (_TRIPLE, f"-mcpu={chip}", f"-mattr=+ptx{version}", *([] if thorough else ["-O0"])))
        if self._tools.find("ptxas") is None:
            return (select,), "ptxas was not found"
        if (gpu := self._gpu(chip, version)) is None:
            return (select,), f"ptxas is too old for {chip} with ptx{version}"
        return (select, Assemble("ptxas", Assemble.arguments_for(gpu, thorough))), ""

    def _gpu(self, chip: str, version: int) -> str | None:
        """What to assemble a target's PTX for. `ptxas` still reads that of GPUs for which it generates no code."""
        gpu = self._oldest_gpu if number(chip) < number(self._oldest_gpu) else chip
        return gpu if takes(self._tools, Target(chip, version), gpu) else None

    @cached_property
    def _oldest_gpu(self) -> str:
        return min(listed_gpus(self._tools), key=number, default=OLDEST.chip)

    def older_gpu(self, target: Target) -> Target | None:
        """The next GPU down that the same PTX version knows. Below sm_90a is sm_90."""
        limit = number(target.chip) + is_specific(target.chip)
        below = (chip for chip in reversed(self.assembled) if not is_specific(chip) and number(chip) < limit)
        return next((Target(c, target.version) for c in below if self.first_version(c) <= target.version), None)

    def versions_for(self, chip: str) -> list[int]:
        return [v for v in self.versions if self.at_least(chip, 0).version <= v <= self.newest_version]
