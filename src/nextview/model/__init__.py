"""Enrolled objects: building, editing and storing them."""

from nextview.model.model import Model, enroll, load

__all__ = ["Model", "enroll", "load"]
