"""Finding things in footage that are too small for the index, in the originals at full resolution."""
