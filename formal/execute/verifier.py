"""Asks the real verifier about many configurations in one process.

Silence is no verdict. A batch ends with a sentinel, a function known to be illegal, and only the probes
before a reported error count as decided.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from formal.execute.diagnostics import MLIR_ERROR, crash, error_line, mlir_errors
from formal.facts import Verdict
from formal.logic.terms import Config
from formal.toolchain.process import Completed
from formal.toolchain.tools import Toolchain
from formal.writer import SEPARATOR, Module, Writer

Answer = tuple[Verdict, str]
# Takes a configuration that crashed a batch and is rejected on its own. Gives a test for others to leave out.
Erratic = Callable[[Config], Callable[[Config], bool]]

_ACCEPTED: Answer = ("accepted", "")
_QUIET = ("--mlir-disable-threading", "--mlir-print-op-on-diagnostic=false", "-o", "/dev/null")
# Up to this size a batch has a sentinel after each probe, which names the culprit of a crash at once.
_GUARDED = 512
# A crash costs a process. A batch that has had this many gives the rest back.
_MOST_CRASHES, _MOST_UNREPEATED = 4, 8


@dataclass(frozen=True)
class Mode:
    """A way to make `mlir-opt` carry on after an error."""

    arguments: tuple[str, ...]
    split: bool = False


SPLIT = Mode(("--split-input-file",), split=True)
_MODES = (
    Mode(()),
    Mode(
        (
            "--mlir-very-unsafe-disable-verifier-on-parsing",
            "--pass-pipeline=builtin.module(any(symbol-privatize))",
        )
    ),
    SPLIT,
)


class Verifier:
    """`tool` is `mlir-opt`, or a downstream project's equivalent."""

    def __init__(self, tools: Toolchain, tool: str = "mlir-opt", mode: Mode | None = None) -> None:
        self._tools, self.tool = tools, tool
        self.mode = mode or tools.once(("mode", tool), self._fastest_mode)
        self._parse_errors: dict[str, str | None] = {}

    def verify(self, writer: Writer, configs: Sequence[Config], erratic: Erratic | None = None) -> list[Answer | None]:
        """The verdict on each configuration; None for those left over after too many crashes, or left out.

        Only a crash that the configuration repeats on its own counts. `erratic` hears of one that it does not repeat.
        """
        answers: list[Answer | None] = [None] * len(configs)
        # A probe's number is odd, and the sentinels around it have the even ones.
        waiting = {2 * position + 1: config for position, config in enumerate(configs)}
        # One of the first `suspects` that are waiting has brought the tool down.
        size, suspects, crashes, unrepeated = len(configs), 0, 0, 0
        while waiting and crashes < _MOST_CRASHES and unrepeated < _MOST_UNREPEATED:
            batch = dict(islice(waiting.items(), size))
            decided, suspected = self._run(writer, batch)
            suspects = suspected or max(suspects - len(decided), 0)
            if suspected == 1:
                culprit = next(index for index in batch if index not in decided)
                decided[culprit] = verdict, _ = self.alone(writer, batch[culprit])
                crashes, unrepeated = crashes + (verdict == "crashed"), unrepeated + (verdict != "crashed")
                self._tools.vouch(self.tool, self.mode, self._require_working)
                if verdict == "rejected" and erratic:
                    alike = erratic(batch[culprit])
                    waiting = {i: config for i, config in waiting.items() if i in decided or not alike(config)}
                elif verdict == "crashed" and len(batch) == 1:
                    likely = _sharing_rarest(batch[culprit], waiting)[: _MOST_CRASHES - crashes]
                    found = self._while_crashing(writer, {index: waiting[index] for index in likely})
                    decided |= found
                    crashes += sum(verdict == "crashed" for verdict, _ in found.values())
                size, suspects = _GUARDED if len(batch) > 1 else _GUARDED // 16, 0
            else:
                size = min(_GUARDED, (suspects + 1) // 2) if suspects else 8 * size
            for index, answer in decided.items():
                answers[index // 2] = answer
                del waiting[index]
        return answers

    def alone(self, writer: Writer, config: Config) -> Answer:
        """The verdict on a configuration in a process of its own, just as its reproducer gets it."""
        done = self._tools.attempt(self.tool, [], writer.function(config))
        if done.crashed:
            failure = crash(self.tool, done)
            return "crashed", f"{failure.message}\n{failure.output}"
        if done.status == 0 and done.stdout.strip():
            return _ACCEPTED
        if error := MLIR_ERROR.search(done.stderr):
            return "rejected", error["message"]
        raise self._tools.broken(self.tool, f"verify {writer.model.name}", done)

    def _while_crashing(self, writer: Writer, probes: Mapping[int, Config]) -> dict[int, Answer]:
        """Run them alone, up to the first that does not crash."""
        answers = {}
        for index, config in probes.items():
            answers[index] = verdict, _ = self.alone(writer, config)
            if verdict != "crashed":
                break
        return answers

    def _run(self, writer: Writer, batch: Mapping[int, Config]) -> tuple[dict[int, Answer], int]:
        """What one process decides; and if it died, among how many of the next probes the cause lies."""
        probes = writer.module(batch)
        aliases = dict(line.split(" = ", 1) for line in probes.before.splitlines())
        if refused := self._known_unparsable(probes, aliases):
            return refused, 0
        first, last, guarded = min(batch), max(batch), len(batch) <= _GUARDED
        units = {first - 1: _sentinel(first - 1)}
        for index, unit in probes.units.items():
            units[index] = _chunk(writer, index, batch[index]) if self.mode.split else unit
            if guarded or index == last:
                units[index + 1] = _sentinel(index + 1)
        module = Module(units, "" if self.mode.split else probes.before)
        done = self._tools.attempt(self.tool, [*_QUIET, *self.mode.arguments], module.text)
        errors = mlir_errors(done.stderr, module)
        if done.hung:
            self._require_working()
        if done.crashed and (first - 1 not in errors or last + 1 in errors):
            # It died before the first probe was verified or after the last, so any of them may be the cause.
            return {}, len(batch)
        if done.crashed or last + 1 in errors:
            reached = max(errors) - (done.crashed and max(errors) in batch)
            decided: dict[int, Answer] = {
                index: ("rejected", errors[index]) if index in errors else _ACCEPTED
                for index in batch
                if index <= reached
            }
            left = len(batch) - len(decided)
            return decided, min(left, 1) if guarded else left
        # With no sentinel and no crash, only a parse error explains the silence.
        if len(errors) == 1 and min(errors) in batch and not self.mode.split:
            return {index: ("rejected", message) for index, message in errors.items()}, 0
        if self._learn_parse_errors(aliases):
            return {}, 0
        raise self._tools.broken(self.tool, "report an error that every batch contains", done)

    def _known_unparsable(self, probes: Module, aliases: Mapping[str, str]) -> dict[int, Answer]:
        bad = {name: message for name in aliases if (message := self._parse_errors.get(name))}
        refused: dict[int, Answer] = {}
        for index, unit in probes.units.items() if bad else ():
            if found := [(unit.index(name), message) for name, message in bad.items() if name in unit]:
                refused[index] = "rejected", min(found)[1]
        return refused

    def _learn_parse_errors(self, aliases: Mapping[str, str]) -> bool:
        """Parse each type on its own. True if any is refused."""
        names = list(aliases)
        done = self._ask(SPLIT, "".join(f"{name} = {aliases[name]}\n{SEPARATOR}" for name in names))
        for match in MLIR_ERROR.finditer(done.stderr):
            if not match["index"] and (position := (error_line(match) - 1) // 2) < len(names):
                self._parse_errors.setdefault(names[position], match["message"])
        return any(self._parse_errors.get(name) for name in names)

    def _ask(self, mode: Mode, text: str) -> Completed:
        return self._tools.run(self.tool, [*_QUIET, *mode.arguments], text)

    def _works(self, mode: Mode) -> bool:
        done = self._ask(mode, _TRIAL.text)
        if done.hung:
            raise self._tools.broken(self.tool, "verify a trivial function", done)
        return not done.crashed and mlir_errors(done.stderr, _TRIAL).keys() == {1, 3}

    def _require_working(self) -> None:
        if not self._works(self.mode):
            raise self._tools.broken(self.tool, "verify a trivial function", self._ask(self.mode, _TRIAL.text))

    def _fastest_mode(self) -> Mode:
        for mode in _MODES:
            if self._works(mode):
                return mode
        raise self._tools.broken(self.tool, "report two plain errors", self._ask(SPLIT, _TRIAL.text))


def _sharing_rarest(culprit: Config, waiting: Mapping[int, Config]) -> list[int]:
    """A culprit that took many runs to find points to the next: they are likely to share its rarest value."""
    others = {index: config for index, config in waiting.items() if config != culprit}
    sharing = ([index for index, config in others.items() if config[i] == value] for i, value in enumerate(culprit))
    return min(filter(None, sharing), key=len, default=[])


def _sentinel(index: int) -> str:
    return f'func.func @sentinel{index}() -> i1 {{ func.return loc("p":{index}:1) }}\n{SEPARATOR}'


def _chunk(writer: Writer, index: int, config: Config) -> str:
    return writer.module({index: config}).text + SEPARATOR


_TRIAL = Module({1: _sentinel(1), 2: f"func.func @fine() {{ func.return }}\n{SEPARATOR}", 3: _sentinel(3)})
