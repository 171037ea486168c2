"""Temperatures and thresholds, from scores alone. No torch."""
