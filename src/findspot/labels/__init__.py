"""Label files of every supported format, read into one dataset type."""
