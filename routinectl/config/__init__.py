"""YAML to typed, frozen routines."""
