"""What the front ends share: the description of a network, and builders of common operators."""
