"""Meshes, a rasterizer that needs no display, and built-in parts."""
