"""A recipe is a list of stages, each of which carries a draft of the result a step further."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from bsscli.recipes.task import Task

METHOD = ""  # the stage that is the named method itself


class Stage[Draft](NamedTuple):
    name: str
    run: Callable[[Task, Draft], None]
    wanted: Callable[[Task], object] = lambda _: True


def run_stages[Draft](task: Task, stages: Sequence[Stage[Draft]], draft: Draft) -> Draft:
    for name, run, wanted in stages:
        if wanted(task):
            run(task, draft)
            task.journal.stages[name or task.settings.method] = None
    return draft
