"""Policy-aware MPC: the optimal control problem, its solver, and the ReCo controller."""
