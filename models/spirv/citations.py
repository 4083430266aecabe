"""The documents that the SPIR-V rules cite."""

from formal.lang import *


def KHR(section: str) -> Citation:
    return Citation("SPV_KHR_cooperative_matrix", section)


def NV(section: str) -> Citation:
    return Citation("SPV_NV_cooperative_matrix", section)


def CORE(section: str) -> Citation:
    return Citation("SPIR-V specification", section)
