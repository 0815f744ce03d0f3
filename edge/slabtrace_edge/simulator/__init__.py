"""A simulated granite plant. Nothing in it was measured on stone; docs/simulator.md describes it."""
