"""Turns a graph into shaders, as far as that is the same for every target."""
