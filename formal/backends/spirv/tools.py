"""Where SPIRV-Tools and the Khronos grammar are."""

from pathlib import Path

from formal.toolchain.fetch import fetched
from formal.toolchain.locate import Installation, outside_tool

# Pinned, because the known findings are named after the validator's messages.
_SPIRV_PACKAGES = ("spirv-tools=2026.2", "spirv-headers=1.4.350")
_SPIRV_GRAMMAR = "include/spirv/unified1/spirv.core.grammar.json"


def spirv_tool(name: str, installation: Installation) -> Path:
    """One of SPIRV-Tools: the user's own, else conda-forge's."""
    return outside_tool(name, installation) or _fetched_spirv() / "bin" / name


def spirv_grammar(installation: Installation) -> Path:
    """The Khronos grammar: the one installed with `spirv-val`, else conda-forge's."""
    beside = spirv_tool("spirv-val", installation).resolve().parent.parent / _SPIRV_GRAMMAR
    # An older grammar lacks the instructions that are checked.
    is_recent = beside.is_file() and b"SPV_KHR_cooperative_matrix" in beside.read_bytes()
    return beside if is_recent else _fetched_spirv() / _SPIRV_GRAMMAR


def _fetched_spirv() -> Path:
    return fetched("-".join(_SPIRV_PACKAGES).replace("=", "-"), _SPIRV_PACKAGES)


TOOLS = {"spirv-val": spirv_tool, "spirv-dis": spirv_tool}
