"""What is observed, one file each."""

from formal.checks import (
    attributes_matter,
    lowering_faithful,
    round_trip,
    target_floors,
    verifier_complete,
    verifier_sound,
)

OBSERVED = (
    verifier_complete.THEOREM,
    verifier_sound.THEOREM,
    lowering_faithful.THEOREM,
    attributes_matter.THEOREM,
    round_trip.THEOREM,
    target_floors.THEOREM,
)
