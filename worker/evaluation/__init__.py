"""Measure a classifier against labels, compare two, tune thresholds, and write reports."""
