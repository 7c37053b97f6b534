"""Runs plans on a device of any target, and compares the results with the reference."""
