"""Spectrophotometers on a serial port. A new model is a driver and an entry in `drivers`."""
