"""Runs a benchmark script or a pytest suite as it is, and stops inside each call of a timer."""
