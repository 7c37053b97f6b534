"""Chooses how each kernel divides its work, and stores the choices in tuning files."""
