"""The recipe for each method. A family is imported only when it is used."""

from typing import Any

from bsscli.recipes.task import Recipe
from bsscli.settings.methods import METHODS, Needs


def recipe_for(method: str) -> Recipe[Any]:
    match METHODS[method].needs:
        case Needs.ONE_PER_SOURCE:
            from bsscli.recipes import linear

            return linear.RECIPE
        case Needs.TWO:
            from bsscli.recipes import masking

            return masking.RECIPE
        case Needs.ONE:
            from bsscli.recipes import one_channel

            return one_channel.RECIPE
