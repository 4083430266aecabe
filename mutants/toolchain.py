"""An install prefix whose tools are the real ones, but for the faults of one mutant at a time.

The wrappers pass each run to this process, which has the model at hand, and which runs a real tool only once
for each input. Most of a check's runs are those of the check before it.
"""

import marshal
import os
import shlex
import socketserver
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from formal.backends.llvm import SIMPLIFY
from formal.logic.terms import Config
from formal.sources.live import Live
from formal.toolchain.process import Completed
from formal.toolchain.tools import Once, Toolchain
from mutants import wrapper
from mutants.checkout import ROOT
from mutants.llc_faults import LlcFault
from mutants.mutant import Mutant
from mutants.prefix import TOOLS, toolchain
from mutants.subject import Subject
from mutants.uses import Scanner

_MLIR = ("mlir-opt", "mlir-translate")
_WRAPPED = (*TOOLS, "ptxas")
_LINKED = ("spirv-val", "spirv-dis")
_LONGEST_COMMAND = 1800


class Wrapped:
    def __init__(self, subject: Subject, live: Live, prefix: Path) -> None:
        self.subject, self.live, self.prefix = subject, live, prefix
        self._tools, self._remembered = live.tools, Once()
        self.scanner = Scanner(subject.model, live.tools)
        self._mutant: Mutant | None = None
        self._errors: list[Exception] = []
        # The configurations on which the mutant had its chance, in the last command.
        self.met: set[Config] = set()

    def run(
        self, mutant: Mutant | None, command: Sequence[str | Path], cwd: Path = ROOT
    ) -> subprocess.CompletedProcess[str]:
        """A command with the mutant's tools first on PATH. With no mutant, the wrappers change nothing."""
        self._mutant, self.met = mutant, set()
        real = Path(str(self._tools.find("mlir-opt"))).resolve().parent
        # FileCheck and its like are in one of the real folders.
        path = os.pathsep.join(map(str, (self.prefix / "bin", real, real.parent / "libexec/llvm", *os.get_exec_path())))
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            cwd=cwd,
            env={**os.environ, "PATH": path, "TMPDIR": str(self.prefix), "CI": ""},
            timeout=_LONGEST_COMMAND,
        )
        if self._errors:
            # A fault of the harness must not pass for a catch.
            raise self._errors.pop()
        return done

    def alone(
        self, mutant: Mutant | None, config: Config, lower: bool, pipeline: str = ""
    ) -> subprocess.CompletedProcess[str]:
        """One configuration in a file of its own, verified or lowered, or else put through the shell `pipeline`."""
        subject, file = self.subject, self.prefix / "witness.mlir"
        file.write_text(subject.input_file(config) if lower else subject.writer.function(config))
        command = (pipeline or (subject.lowering if lower else "mlir-opt %s")).replace("%s", shlex.quote(str(file)))
        return self.run(mutant, ["bash", "-o", "pipefail", "-c", command])

    def serve(self, request: bytes) -> bytes:
        try:
            done = self._answer(*marshal.loads(request))
        except Exception as error:
            self._errors.append(error)
            return marshal.dumps((1, b"", b""))
        return marshal.dumps((done.status, done.raw, done.stderr.encode()))

    def _answer(self, tool: str, arguments: list[str], given: bytes) -> Completed:
        mutant = self._mutant
        if mutant and isinstance(mutant.fault, LlcFault):
            done = self._real(tool, arguments, given)
            callers = mutant.fault.callers(arguments, given.decode()) if tool == "llc" else []
            self.met.update([mutant.witness] if callers else [])
            return mutant.fault.compiled(done, callers) if callers else done
        # What is simplified is then lowered, but in a form that no edit fits. So it is edited before.
        lowers = tool == "mlir-translate" or any(a.startswith("--convert-") or a in SIMPLIFY for a in arguments)
        if mutant is None or tool not in _MLIR or (mutant.fault.in_lowering and not lowers):
            return self._real(tool, arguments, given)
        text = given.decode(errors="surrogateescape")
        uses = [use for use in self.scanner.uses(text) if mutant.touches(use.config)]
        if not uses:
            return self._real(tool, arguments, given)
        self.met.update(use.config for use in uses)
        parts, end = [], 0
        for edit in filter(None, (mutant.fault.edit(self.subject, text, use) for use in uses if ".func @" in text)):
            parts += [text[end : edit.start], edit.text]
            end = edit.end
        done = self._real(tool, arguments, "".join([*parts, text[end:]]).encode())
        return mutant.fault.answer(self.subject, done, text, uses)

    def _real(self, tool: str, arguments: list[str], given: bytes) -> Completed:
        key = tool, *arguments, sha256(given).digest()
        return self._remembered(key, lambda: self._tools.run(tool, arguments, given))


@contextmanager
def wrapped(subject: Subject, live: Live) -> Iterator[Wrapped]:
    with TemporaryDirectory(prefix="mutant-") as folder:
        faulty = Wrapped(subject, live, Path(folder))
        _install(faulty.prefix, live.tools)

        class Handler(socketserver.StreamRequestHandler):
            def handle(self) -> None:
                self.wfile.write(faulty.serve(self.rfile.read()))

        with socketserver.ThreadingUnixStreamServer(f"{folder}/bin/socket", Handler) as server:
            threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.05}).start()
            try:
                yield faulty
            finally:
                server.shutdown()


def _install(prefix: Path, tools: Toolchain) -> None:
    script = f"#!{sys.executable} -SI\n{Path(wrapper.__file__).read_text()}"
    toolchain(prefix, tools.installation, **dict.fromkeys(filter(tools.find, _WRAPPED), script))
    (prefix / "include").symlink_to(tools.installation.includes[0])
    for tool in _LINKED:
        (prefix / "bin" / tool).symlink_to(str(tools.find(tool)))
