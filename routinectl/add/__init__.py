"""A new routine, from flags, a template or plain words, written into routines.yaml."""
