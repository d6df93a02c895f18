"""The MEB paper's tables, and what the regulariser is worth: ``python -m benchmarks.meb --help``."""
