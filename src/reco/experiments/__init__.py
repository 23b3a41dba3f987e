"""Experiments: scoring, cached jobs, and the studies that the notebooks and commands run."""
