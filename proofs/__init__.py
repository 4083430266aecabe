"""One file for each theorem."""

from formal.proofs import (
    covers_table,
    lowering_injective,
    lowering_total,
    refines,
    rules_independent,
    satisfiable,
)

PROVED = (
    satisfiable.THEOREM,
    rules_independent.THEOREM,
    lowering_total.THEOREM,
    lowering_injective.THEOREM,
    covers_table.THEOREM,
    refines.THEOREM,
)
