"""The seams between the compiler and its targets: layouts, plans, profiles and devices."""
