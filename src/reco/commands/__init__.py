"""The commands, as Python functions. `reco.cli` only parses arguments for them."""
