"""One file for each theorem."""

from formal.proofs import (
    attributes_matter,
    covers_table,
    lowering_faithful,
    lowering_injective,
    lowering_total,
    model_current,
    refines,
    round_trip,
    rules_independent,
    satisfiable,
    target_floors,
    verifier_complete,
    verifier_sound,
)

PROVED = (
    satisfiable.THEOREM,
    rules_independent.THEOREM,
    lowering_total.THEOREM,
    lowering_injective.THEOREM,
    covers_table.THEOREM,
    refines.THEOREM,
)
OBSERVED = (
    verifier_complete.THEOREM,
    verifier_sound.THEOREM,
    lowering_faithful.THEOREM,
    attributes_matter.THEOREM,
    round_trip.THEOREM,
    target_floors.THEOREM,
    model_current.THEOREM,
)
