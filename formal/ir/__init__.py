"""MLIR, LLVM IR and SPIR-V as values."""
