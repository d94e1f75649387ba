"""Fits every shipped coefficient. A set is scored with those that were fitted without it."""
