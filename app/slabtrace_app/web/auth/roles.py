"""What an account may do. It stands alone so that `--help` can name the roles and load no Redis."""

from enum import StrEnum


class Role(StrEnum):
    viewer = "viewer"
    operator = "operator"
