"""Runs and what they show: specs, records, metrics and claims."""
