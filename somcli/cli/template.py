"""The template lives in `somcli.starter`."""

from somcli.starter import config_template

__all__ = ["config_template"]
