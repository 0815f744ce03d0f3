"""The default image method: pooled features of frozen backbones and colour, with a small head."""
