"""Times a model on its device, and searches for faster schedules."""

from glconv.search.timing import LayerTime, Timing, time_model
from glconv.search.tuner import Change, Tuned, tune

__all__ = ["Change", "LayerTime", "Timing", "Tuned", "time_model", "tune"]
