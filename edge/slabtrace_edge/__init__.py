"""The station side: instruments, cameras, scanners, the outbox and the simulated plant."""
