"""The modelling language: all that a model imports."""

from formal.ir.mlir_syntax import Syntax
from formal.lang.attributes import Attribute, BoolAttr, EnumAttr, FlagsAttr, IntArrayAttr, IntAttr, StructAttr, TypeAttr
from formal.lang.instructions import COMPUTED, UNDEFINED, Instruction, LowerOp, Name, dotted, flag, joined, passed_as
from formal.lang.op import INFERRED, PTX, Citation, Op, assumes, inferred, lowering, may_reject, meaning, rule, target
from formal.lang.operands import Operand, Result
from formal.lang.scope import Reader, Reading, Scope
from formal.lang.sizes import Size, derive, size
from formal.lang.targets import either, sm
from formal.lang.types import OneOf, Several, Struct, Types, Vector
from formal.logic.terms import Like, Term, all_of, among, any_of, choose, first, implies, lift, lookup

__all__ = [
    "COMPUTED",
    "INFERRED",
    "PTX",
    "UNDEFINED",
    "Attribute",
    "BoolAttr",
    "Citation",
    "EnumAttr",
    "FlagsAttr",
    "Instruction",
    "IntArrayAttr",
    "IntAttr",
    "Like",
    "LowerOp",
    "Name",
    "OneOf",
    "Op",
    "Operand",
    "Reader",
    "Reading",
    "Result",
    "Scope",
    "Several",
    "Size",
    "Struct",
    "StructAttr",
    "Syntax",
    "Term",
    "TypeAttr",
    "Types",
    "Vector",
    "all_of",
    "among",
    "any_of",
    "assumes",
    "choose",
    "derive",
    "dotted",
    "either",
    "first",
    "flag",
    "implies",
    "inferred",
    "joined",
    "lift",
    "lookup",
    "lowering",
    "may_reject",
    "meaning",
    "passed_as",
    "rule",
    "size",
    "sm",
    "target",
]
