"""What `formal` needs of its dependencies. `make test-lowest` holds the lowest allowed versions to it."""

import subprocess
import sys

FIRST_DECODE_IN_THREADS = """
import sys, threading, msgspec
from concurrent.futures import ThreadPoolExecutor

sys.setswitchinterval(1e-6)
gate = threading.Barrier(4)

def decode(kind):
    gate.wait()
    return msgspec.json.decode(b'{"many": [{"f7": [1]}], "one": {"f1": [2]}}', type=kind).one.f1

with ThreadPoolExecutor(gate.parties) as pool:
    for _ in range(400):
        inner = msgspec.defstruct("Inner", [(f"f{i}", tuple[int, ...] | None, None) for i in range(8)])
        outer = msgspec.defstruct("Outer", [("many", list[inner]), ("one", inner)])
        assert set(pool.map(decode, [outer] * gate.parties)) == {(2,)}
"""


def test_several_threads_can_be_the_first_to_decode_a_type():
    """Ops are checked side by side, and each reads its part of a record."""
    assert subprocess.run([sys.executable, "-c", FIRST_DECODE_IN_THREADS]).returncode == 0
