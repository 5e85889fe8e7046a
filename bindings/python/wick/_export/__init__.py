"""Exporting: drives the stock exporter past its faults. pipeline.py has the steps in order."""

from .narrow import NarrowInt64Pass
from .pipeline import ExportReport, export

__all__ = ["ExportReport", "NarrowInt64Pass", "export"]
