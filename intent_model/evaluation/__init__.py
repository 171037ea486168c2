"""Metrics and reports, from examples and predictions alone."""
