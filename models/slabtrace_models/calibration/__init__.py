"""Turns classifier scores into probabilities, novelty and decision thresholds."""
