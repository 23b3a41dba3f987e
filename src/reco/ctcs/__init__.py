"""Support-contact selection: scenes, candidate poses, their capabilities, and the selectors."""
