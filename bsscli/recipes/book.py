"""The recipe for each method. A family is imported only when it is used."""

from typing import Any

from bsscli.recipes.task import Recipe
from bsscli.settings.methods import METHODS, Needs
lazy from bsscli.recipes import linear, masking, one_channel


def recipe_for(method: str) -> Recipe[Any]:
    match METHODS[method].needs:
        case Needs.ONE_PER_SOURCE:
            return linear.RECIPE
        case Needs.TWO:
            return masking.RECIPE
        case Needs.ONE:
            return one_channel.RECIPE
