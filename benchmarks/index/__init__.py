"""The index: ``commands``, ``growth``, ``scale`` and ``timeline``."""
