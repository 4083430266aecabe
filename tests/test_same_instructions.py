"""Which changes in the assembly are a regression."""

import pytest

from formal.backends import SHIPPED_BACKENDS
from formal.facts import Trace


@pytest.mark.parametrize(
    ("dialect", "before", "now", "is_same"),
    [
        ("nvvm", "st.shared.f32", "st.shared.b32", True),
        ("nvvm", "st.shared.f32", "st.global.b32", False),
        ("nvvm", "ld.shared.s8", "ld.shared.u8", False),
        ("nvvm", "add.f32", "add.u32", False),
        ("nvvm", "call.uni callee param0", "call.uni", True),
        ("nvvm", "trap", "exit", False),
        ("nvvm", "ldmatrix.sync.b16", "cvta.local.u64 st.b16 ld.b16 ldmatrix.sync.b16", True),
        ("nvvm", "st.b16", "", False),
        ("rocdl", "v_mul_lo_u32 buffer_load_b32", "v_mul_u64_e32 v_and_b16 buffer_load_b32", True),
        ("rocdl", "v_mul_lo_u32 buffer_load_b32", "v_mul_lo_u32 buffer_load_b64", False),
        ("rocdl", "v_add_u32_e32", "v_sub_u32_e32", False),
    ],
)
def test_only_what_the_machine_does_counts(dialect, before, now, is_same):
    traces = (Trace("", assembly=tuple(opcodes.split())) for opcodes in (before, now))
    assert SHIPPED_BACKENDS.pipeline(dialect).does_the_same(*traces) == is_same
