"""The offline HTML report."""

from ctxtest.runs.html.page import render_html

__all__ = ["render_html"]
