"""Models of the SPIR-V dialect's ops on cooperative matrices."""
