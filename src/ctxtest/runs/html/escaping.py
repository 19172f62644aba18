"""Text as the page holds it."""

import re

from markupsafe import Markup, escape

from ctxtest.render.escaping import visible_lines


def page_text(text: str) -> Markup:
    """Control codes are spelled out. A CI runner obeys `::` and `##[` in a printed page, but not as entities."""
    return Markup(re.sub(r":(?=:)|#(?=#)", lambda match: f"&#{ord(match[0])};", escape(visible_lines(text))))
