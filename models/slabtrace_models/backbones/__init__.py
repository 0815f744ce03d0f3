"""Frozen pretrained networks, run by ONNX Runtime from graphs built out of their weights."""
