"""The roles of accounts, apart so that `--help` can name them without loading Redis."""

from enum import StrEnum


class Role(StrEnum):
    viewer = "viewer"
    operator = "operator"
