"""Fits the small networks that ship with nextview, on rendered photos of made-up parts."""
