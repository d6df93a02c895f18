"""The ``findspot`` command: a thin face over the library."""
