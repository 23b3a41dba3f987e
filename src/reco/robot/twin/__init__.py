"""A simulated robot in its own process, in real time, behind the real protocols."""
