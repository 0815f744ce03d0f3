"""`slabtrace demo`: the simulated plant on the real servers. See docs/simulator.md."""
