"""The operator's page, and the HTTP API under it."""

from nextview.web.app import create_app
from nextview.web.limits import Limits
from nextview.web.server import serve

__all__ = ["Limits", "create_app", "serve"]
