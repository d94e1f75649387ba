"""The backend for objects that were taught from photos without angles."""
