"""The backend for objects that are known from their meshes."""
