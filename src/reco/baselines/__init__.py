"""The five controllers that ReCo is compared against (docs/baselines.md)."""
