"""Finding the regions of a frame that hold a part."""
