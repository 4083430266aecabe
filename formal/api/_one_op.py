"""Picks and binds the model of a command that is about one op."""

from collections.abc import Sequence
from pathlib import Path

from formal.catalog import load_models, select
from formal.errors import UsageError
from formal.lang.model import Model
from formal.records.drift import bind_known
from formal.records.source import Source


def one_model(op: str, source: Source, models: Sequence[str | Path]) -> Model:
    """The one model that `op` names, bound to the source's definitions."""
    chosen = select(load_models(models), [op], source.dialect)
    chosen = [model for model in chosen if model.key() == op] or chosen
    if len(chosen) > 1:
        raise UsageError(f"{op} stands for several models; name one of: {', '.join(m.key() for m in chosen)}")
    model = bind_known(chosen[0], source.dialect)
    if model is None:
        raise UsageError(f"LLVM {source.version} does not have {chosen[0].name}: choose another with --record")
    return model
