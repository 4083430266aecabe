"""LLVM's pointer types for PTX's state spaces."""

GENERIC, GLOBAL, SHARED, LOCAL = "!llvm.ptr", "!llvm.ptr<1>", "!llvm.ptr<3>", "!llvm.ptr<5>"
ANY_POINTER = (SHARED, GENERIC, GLOBAL, LOCAL)
STATE_SPACES = {GLOBAL: "global", SHARED: "shared"}
