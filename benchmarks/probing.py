"""The largest model on a live toolchain and one core, for the sections that time a single step."""

from collections.abc import Iterator
from contextlib import contextmanager
from random import Random

from benchmarks.bench import WGMMA, Bench
from benchmarks.timing import one_core
from formal.api._one_op import one_model
from formal.lang.model import Model
from formal.logic.listing import Listing
from formal.logic.terms import Config
from formal.sources import Selection, open_source
from formal.sources.live import Live


@contextmanager
def largest_model(bench: Bench) -> Iterator[tuple[Live, Model, list[Config]]]:
    """With the legal configurations that a release must accept, shuffled."""
    with one_core(), open_source(Selection(llvm=bench.release, jobs=1)) as source:
        assert isinstance(source, Live)
        model = one_model(WGMMA, source, ())
        legal = [config for config in Listing(model.space, model.legal) if not model.is_optional(config)]
        Random(0).shuffle(legal)
        yield source, model, legal
