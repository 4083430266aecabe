"""What the method with each mark must return."""

from collections.abc import Callable, Mapping
from typing import Any

from formal.errors import ModelError
from formal.lang.instructions import Instruction, LowerOp
from formal.lang.op import Op
from formal.logic.terms import Term


def _is_condition(answer: object) -> bool:
    return isinstance(answer, Term) and answer.sort == "bool"


ROLES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "rule": ("a condition", _is_condition),
    "assumes": ("a condition", _is_condition),
    "may_reject": ("a condition", _is_condition),
    "lowering": ("an Instruction or a LowerOp", lambda answer: isinstance(answer, Instruction | LowerOp)),
    "target": ("a target", lambda answer: isinstance(answer, str) or getattr(answer, "sort", "") == "symbol"),
    "meaning": ("a dictionary", lambda answer: isinstance(answer, Mapping)),
}


def answer_of(role: str, name: str, method: Any, instance: Op) -> Any:
    answer, (wanted, fits) = method(instance), ROLES[role]
    if not fits(answer):
        code = method.__code__
        raise ModelError(f"{code.co_filename}:{code.co_firstlineno}: the {role} {name} must return {wanted}")
    return answer
