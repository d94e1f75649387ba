"""Time and memory. Rig time and, unless a row names it, image decoding are left out."""
