"""Tool pose trajectories: generated for the benchmark, or read from files."""
