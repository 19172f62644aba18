"""The offline HTML report."""

from ctxtest.runs.html.rendering import render_html

__all__ = ["render_html"]
