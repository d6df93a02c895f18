"""Search and discovery: ``egm``, ``quality``, ``rare`` and ``poster``."""
