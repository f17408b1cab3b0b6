"""What a suite's `app` block may hold."""

import re
from typing import Self

from pydantic import Field, model_validator

from gate.suites.format.field_types import Spec, Text, Texts, Words


class AppSpec(Spec):
    command: Words = Field([], description="A program and its arguments. It gets JSON on stdin.")
    function: Text | None = Field(None, description="Instead of `command`: FILE.py::NAME.")
    watch: Texts = Field([], description="The files whose changes are checked. * and ** match.")
    setup: Words = Field([], description="Prepares a temporary checkout of another commit.")

    @model_validator(mode="after")
    def _one_way_to_run(self) -> Self:
        if bool(self.command) == bool(self.function):
            raise ValueError("give exactly one of `command` and `function`.")
        if self.function and not re.fullmatch(r".+\.py::\w+(\.\w+)*", self.function.strip()):
            raise ValueError("`function` should be FILE.py::NAME, such as ../app/main.py::answer.")
        return self
