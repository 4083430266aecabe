"""What is observed, one file each: a `THEOREM` that is a pure function of a model and its observations."""

from importlib import import_module
from pkgutil import iter_modules

from formal.checks.behaviour import Behaviour
from formal.checks.theorem import Theorem

_MODULES = [import_module(f"{__name__}.{found.name}") for found in iter_modules(__path__)]
OBSERVED: list[Theorem[Behaviour]] = [module.THEOREM for module in _MODULES if hasattr(module, "THEOREM")]
