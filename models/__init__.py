"""One file for each op family, by dialect. Every `Op` with a `name` in this package is a model."""
