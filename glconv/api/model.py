"""A compiled network, as users hold it: they run it, check it and export it."""

from __future__ import annotations

from typing import Any

from glconv.engine.checked_run import checked_run
from glconv.engine.compare import Report
from glconv.engine.runner import Runner
from glconv.web import bundle


class Model(Runner):
    """What `glconv.compile` returns. It makes no GL context until it runs."""

    def compare(self, *inputs: Any, tolerance: float | None = None) -> Report:
        """Run the plan that would ship, and compare every layer with the float64 reference."""
        return checked_run(self.taking(inputs), inputs, tolerance)

    export = bundle.export
