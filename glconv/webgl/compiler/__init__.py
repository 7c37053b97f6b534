"""Turns a graph into a Plan for a profile. It needs no GL context."""

from glconv.webgl.compiler.pipeline import conversion_plan, make_plan

__all__ = ["conversion_plan", "make_plan"]
