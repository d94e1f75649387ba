"""Enrolled objects: building, editing and storing them."""

from nextview.model.model import Model, editing, enroll, load

__all__ = ["Model", "editing", "enroll", "load"]
