"""Compiled inner loops. Importing a module of this package loads Numba, so do it on first use."""
