"""One `Recipe` for each agent, named by its id."""

from importlib import import_module
from typing import cast

from ctxtest.runs.agents.recipe import Recipe


def recipe_for(agent: str) -> Recipe:
    return cast(Recipe, import_module(f"ctxtest.runs.agents.{agent}.verify"))
