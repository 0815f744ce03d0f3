"""A simulated granite plant. Nothing in it was measured on stone. See docs/simulator.md."""
