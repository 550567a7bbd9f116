"""The readers of edge and potential files. docs/models.md specifies their format."""
