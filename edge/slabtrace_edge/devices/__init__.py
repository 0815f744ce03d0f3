"""Cameras, barcode scanners, serial ports and watched folders."""
