"""Converts the arguments of a command to a typed, validated request."""

from bhnqs.workflows.request.arguments import Arguments, collect_arguments
from bhnqs.workflows.request.model import build_model

__all__ = ["Arguments", "build_model", "collect_arguments"]
