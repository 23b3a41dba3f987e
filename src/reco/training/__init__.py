"""Training: the batched environment, its rewards, response shaping and the learner."""
