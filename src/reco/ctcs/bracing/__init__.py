"""Carries a selection out: steps to its pose, leans on its surface, and bears the load."""
