"""The manual's own examples, so that tests run what people paste."""

import re

from tests.conftest import CHECKOUT


def code_block(page, holding):
    blocks = re.findall(r"(?ms)^```\w*\n(.*?)^```", (CHECKOUT / page).read_text())
    (block,) = (block for block in blocks if holding in block)
    return block
