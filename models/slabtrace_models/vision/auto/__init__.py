"""The default image method: pooled features of frozen backbones, and colour, under a linear head."""
