"""`gen-verifier`: the C++ for the rules that the ops' verifiers lack, on disk."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from formal.api._mistakes import refuse_mistakes, refuse_unknown_ops
from formal.api._summary import llvm_of
from formal.catalog import load_models, select
from formal.checks.behaviour import Behaviour
from formal.checks.specification import Specification
from formal.emit.cpp.checks import Checks, checks_of
from formal.emit.cpp.source import PLUGIN, header_of, plugin_source, verifier_source
from formal.emit.cpp.tests import PLUGIN_CONFIG, test_files
from formal.emit.cpp.witnesses import missing_rules
from formal.emit.lit.folder import CONFIG, CONFIG_TEXT, Folder
from formal.errors import UsageError
from formal.facts import Observations
from formal.generate.effort import Extent
from formal.interpreter import tuned_interpreter
from formal.lang.binding import dialect_of
from formal.lang.model import Model
from formal.records.drift import bind_known
from formal.records.source import Source
from formal.results.verifier import OpChecks, Verifiers
from formal.sources import Selection, open_source
from formal.toolchain.formatter import formatted


def gen_verifier(
    out: str | Path,
    ops: Sequence[str] = (),
    llvm: Selection = Selection(),
    *,
    all_rules: bool = False,
    plugin: bool = False,
    check: bool = False,
    models: Sequence[str | Path] = (),
) -> Verifiers:
    """Write C++ for the rules that the ops' verifiers lack, or for `all_rules`, into `out`, each with a lit test.

    It is a `verify()` for each op, or with `plugin` one pass for all. With `check`, only name the `stale` files.
    """
    folder, known = Folder.at(out, "gen-verifier"), load_models(models)
    with tuned_interpreter(), open_source(llvm) as source:
        refuse_unknown_ops(known.values(), source.dialect)
        chosen = select(known, ops or source.own_dialects, source.dialect)
        bound = [model for op in chosen if (model := bind_known(op, source.dialect))]
        if not bound:
            raise UsageError(f"LLVM {source.version} lacks the ops, or has changed them past what their models know")
        lowerings = Counter(model.name for model in bound)
        checks = {
            seen.model: (seen, _checks(seen, source, all_rules, is_ambiguous=lowerings[seen.model.name] > 1))
            for seen in _observed([model for model in bound if model.rules], source, all_rules)
        }
        written = {model: own for model, (_, own) in checks.items() if own.rules}
        shown = {model: own.witnesses for model, own in written.items()}
        printed = source.with_printed({model: list(probes.values()) for model, probes in shown.items()})
        headers = {model: header_of(source.backends.files(dialect_of(model.name))[0]) for model in written}
    files = {CONFIG: CONFIG_TEXT + PLUGIN_CONFIG * plugin}
    if plugin:
        code = {PLUGIN: plugin_source(list(written.values()), headers.values(), source.release)}
    else:
        code = {
            f"{model.key}/verify.cpp": verifier_source(
                own, model.definition.has_verifier, headers[model], source.release
            )
            for model, own in written.items()
        }
    files |= zip(code, formatted(list(code.values()), source.jobs), strict=True)
    for (model, own), probes in zip(shown.items(), printed, strict=True):
        tests = test_files(checks[model][0], dict(zip(own, probes, strict=True)), plugin)
        files |= {f"{model.key}/{name}": text for name, text in tests.items()}
    # There is one plugin, so the tests of an op that it no longer has would fail.
    subfolders = [op.key() for op in (known.values() if plugin else chosen)]
    needed = folder.changes(files, dict.fromkeys(subfolders, ""))
    if not check:
        folder.apply(needed)
    summaries = (
        OpChecks(
            model.key,
            tuple(rule.name for rule in own.rules),
            own.unwritten,
            own.partial,
            tuple(rule.name for rule in own.rules if rule not in own.witnesses),
        )
        for model, (_, own) in checks.items()
        if own.rules or own.unwritten
    )
    return Verifiers(llvm_of(source), tuple(summaries), tuple(files), tuple(needed.stale), tuple(needed.obsolete))


def _observed(models: Sequence[Model], source: Source, all_rules: bool) -> list[Behaviour]:
    for model in models:
        refuse_mistakes(model, source)
    behaviours = []
    for model, observations in zip(models, source.observe(dict.fromkeys(models, ()), Extent()), strict=True):
        if observations is None and not all_rules:
            raise UsageError(f"the record has no observations of {model.key}: use a live toolchain, or --all-rules")
        observations = observations or Observations(model.space.names, "none", 0, 0, 0, ())
        pipeline = source.backends.pipeline(model.pipeline)
        behaviours.append(Behaviour(Specification.of(model, source), pipeline, observations))
    return behaviours


def _checks(seen: Behaviour, source: Source, all_rules: bool, is_ambiguous: bool) -> Checks:
    model, rules = seen.model, seen.model.rules if all_rules else missing_rules(seen)
    defined = source.dialect(dialect_of(model.name)).ops[model.definition.name]
    if not defined.cpp_class:
        raise UsageError(f"the record ({source.place}) is too old to have C++ names: run `formal record` again")
    if is_ambiguous or not rules:
        why = f"it holds for one of the op's lowerings: name {model.key} without the others"
        return Checks("", "", (), {rule.name: why for rule in rules})
    return checks_of(seen, rules, defined)
