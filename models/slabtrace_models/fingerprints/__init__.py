"""A stone's grain as a fingerprint: which photo shows this piece, and where."""
