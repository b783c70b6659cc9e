"""Evaluations for people to read: as text, or as one HTML page that needs no other file."""

from worker.evaluation.report.page import as_html
from worker.evaluation.report.text import as_text

__all__ = ["as_html", "as_text"]
