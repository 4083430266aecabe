"""For tools that take one module at a time: many probes share a module, unless that fails.

A module costs a tool several times what a function does, but its first error hides all others.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from formal.execute.chains import Passage, run_chain
from formal.execute.stages import Stage
from formal.toolchain.tools import Toolchain
from formal.writer import Module

_LARGEST_PACK = 64
PACKED_BATCH = 2048
_SCALAR = re.compile(r"(?:[su]?i|b?f)\d+\b|!spirv\.NV")
_GENERIC_FUNCTION = re.compile(r'^(?= *"spirv\.func")', re.MULTILINE)


def run_packed(
    tools: Toolchain, stages: Sequence[Stage], functions: Sequence[str], wrap: Callable[[str], str], share: bool
) -> Iterator[tuple[list[int], Passage]]:
    """The functions of each module, by position, and its passage. Only a module of one function has a failure."""
    singles, packs = ([], _packs(functions)) if share else (list(range(len(functions))), {})
    modules = Module({first: wrap("".join(functions[i] for i in pack)) for first, pack in packs.items()})
    for first, passage in run_chain(tools, stages, modules).items():
        if passage.failure and len(packs[first]) > 1:
            singles += packs[first]
        else:
            yield packs[first], passage
    for index, passage in run_chain(tools, stages, Module({i: wrap(functions[i]) for i in singles})).items():
        yield [index], passage


def functions_in(pack: Sequence[int], generic: str) -> dict[int, str]:
    """The SPIR-V functions of a module in generic form. They go by their order: synonyms share one's name."""
    return dict(zip(pack, _GENERIC_FUNCTION.split(generic)[1:], strict=False))


def _packs(functions: Sequence[str]) -> dict[int, list[int]]:
    """Functions share a module only if they have the same scalar types.

    Those decide its capabilities; and two types that are one in SPIR-V would be declared twice.
    """
    kinds = defaultdict(list)
    for index, function in enumerate(functions):
        kinds[frozenset(_SCALAR.findall(function))].append(index)
    packs = (alike[i : i + _LARGEST_PACK] for alike in kinds.values() for i in range(0, len(alike), _LARGEST_PACK))
    return {pack[0]: pack for pack in packs}
