"""Resampling schemes, as row indices only."""
