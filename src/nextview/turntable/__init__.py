"""The backend for objects that were photographed from known views."""
