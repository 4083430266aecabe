"""`--target`: the part of a model, and of what was observed, that one target has."""

from dataclasses import replace

from msgspec import structs

from formal.backends.nvptx import Target
from formal.backends.nvptx.targets import includes, parse_target
from formal.facts import Observations, Trial
from formal.generate.floors import has_floors
from formal.lang.instructions import UNDEFINED
from formal.lang.model import Model, Rule
from formal.lang.op import PTX
from formal.logic.terms import Term, all_of, implies, lift, possible


def stated_floors(model: Model) -> list[str]:
    return [str(floor) for floor in possible(model.target) or () if floor not in (None, UNDEFINED)]


def available(model: Model, target: str | None) -> Term:
    """True except where the model states a floor that the target does not reach. No op for another vendor is."""
    if target is None:
        return lift(True)
    wanted = parse_target(target)
    if not has_floors(model):
        return lift(False)
    beyond = [
        floor
        for floor in stated_floors(model)
        if not any(includes(wanted, Target.parse(one)) for one in floor.split("|"))
    ]
    return ~model.target.one_of(*beyond)


def restricted(model: Model, target: str | None) -> Model:
    """The model, with its space cut down to what is available."""
    return model if target is None else replace(model, space=model.space.within(available(model, target)))


def held_to(model: Model, target: str | None) -> Model:
    """The model, with one more rule: the target has the configuration."""
    if target is None:
        return model
    text = f"{target} has the instruction."
    # It is silent on what another rule forbids, whose floor means nothing.
    term = implies(all_of(rule.term for rule in model.rules), available(model, target))
    return replace(model, rules=(*model.rules, Rule("target_has_it", text, PTX("Target ISA Notes"), term)))


def observed_on(model: Model, observations: Observations, target: str, recount: bool) -> Observations | None:
    """The observations with only the trials on the target; None if it is below each floor that was observed.

    A record counts the probes of all targets, so with `recount` only those that it holds are counted.
    """
    wanted = parse_target(target)
    trials = [trial for probe in observations.probes for trial in probe.trials if not model.floor(probe.config)]
    assembled = [trial.target for trial in trials if trial.assembly and not trial.assembly.refusal]
    if assembled and not any(includes(wanted, Target.parse(floor)) for floor in assembled):
        return None

    def narrowed(trial: Trial) -> Trial:
        tried = Target.parse(trial.target)
        concerns = tried.sm == wanted.sm and (tried == wanted if "+" in target else trial.place != "older-ptx")
        return trial if concerns else Trial(trial.target, trial.place, trial.check)

    if recount:
        accepted = sum(probe.verdict == "accepted" for probe in observations.probes)
        observations = structs.replace(observations, probed=len(observations.probes), accepted=accepted)
    probes = (structs.replace(p, trials=tuple(map(narrowed, p.trials))) if p.trials else p for p in observations.probes)
    return structs.replace(observations, probes=tuple(probes))
