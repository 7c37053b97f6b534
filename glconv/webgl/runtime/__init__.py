"""Runs plans on a GL driver. It knows nothing of operators, and alone imports moderngl."""
