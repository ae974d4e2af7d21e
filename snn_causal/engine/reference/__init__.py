"""The reference engine: a schedule as Brian2 objects, on Brian2's own runtime."""
