"""A few examples become training labels, and those a detector."""
