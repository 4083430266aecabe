"""For tools that take one module at a time: many probes share a module, unless that fails.

A module costs a tool several times what a function does, but its first error hides all others.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from formal.execute.scheduler import Job, PipelineRun
from formal.execute.stages import Stage
from formal.ir.units import FUNCTION, Unit

_LARGEST_PACK = 64
_SCALAR = re.compile(r"(?:[su]?i|b?f)\d+\b|!spirv\.NV|Physical")
_GENERIC_FUNCTION = re.compile(r'^(?= *"spirv\.func")', re.MULTILINE)


async def run_packed(
    job: Job, stages: Sequence[Stage], functions: Sequence[str], wrap: Callable[[str], str], share: bool
) -> list[tuple[list[int], PipelineRun]]:
    """The functions of each module, by position, and its run. Only a module of one function has a failure."""

    async def run(packs: list[list[int]]) -> list[tuple[list[int], PipelineRun | None]]:
        texts = (
            "".join(functions[i].replace(FUNCTION, f"f{i}_" if i != pack[0] else FUNCTION) for i in pack)
            for pack in packs
        )
        return list(zip(packs, await job.run_all(stages, [Unit(wrap(text)) for text in texts]), strict=True))

    packed = await run(_packs(functions) if share else [])
    passed = [(pack, ran) for pack, ran in packed if ran and not ran.failure]
    done = {index for pack, _ in passed for index in pack}
    singles = await run([[index] for index in range(len(functions)) if index not in done])
    return [*passed, *((pack, ran) for pack, ran in singles if ran)]


def functions_in(pack: Sequence[int], generic: str) -> dict[int, str]:
    """The SPIR-V functions of a module in generic form. They go by their order."""
    return dict(zip(pack, _GENERIC_FUNCTION.split(generic)[1:], strict=False))


def _packs(functions: Sequence[str]) -> list[list[int]]:
    """Functions share a module only if they have the same scalar types.

    Those decide its capabilities; and two types that are one in SPIR-V would be declared twice.
    """
    kinds = defaultdict(list)
    for index, function in enumerate(functions):
        kinds[frozenset(_SCALAR.findall(function))].append(index)
    return [alike[i : i + _LARGEST_PACK] for alike in kinds.values() for i in range(0, len(alike), _LARGEST_PACK)]
