"""Runs in real time on a robot or its twin, the logs that they leave, and the studies made of them."""
