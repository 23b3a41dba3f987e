"""Drivers, state estimation and safety for a real Go2 and its arm. None of it has run on hardware yet."""
