"""What has a stream's vocabulary been doing? One HTML page that works offline tells."""

from streambow.report.page import render, write

__all__ = ["render", "write"]
