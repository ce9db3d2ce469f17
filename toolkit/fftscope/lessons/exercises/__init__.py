"""The exercises' worked solutions, which a learner can ask to see."""
