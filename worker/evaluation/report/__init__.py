"""Write evaluations as text, as JSON, or as one HTML page that needs no other file."""

from worker.evaluation.report.data import as_json
from worker.evaluation.report.page import as_html
from worker.evaluation.report.text import as_text

__all__ = ["as_html", "as_json", "as_text"]
