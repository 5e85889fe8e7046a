"""`wick convert`: from a model of transformers to a file for the tasks library."""

from .pipeline import convert

__all__ = ["convert"]
