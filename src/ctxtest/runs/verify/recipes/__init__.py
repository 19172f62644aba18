"""One `Recipe` for each agent, named by its id."""

from importlib import import_module
from typing import cast

from ctxtest.runs.verify.recipes.base import Recipe


def recipe_for(agent: str) -> Recipe:
    return cast(Recipe, import_module(f"{__name__}.{agent}"))
