"""The local web page, and the JSON API beneath it."""

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8750
