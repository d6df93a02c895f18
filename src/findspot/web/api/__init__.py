"""The routes of the JSON API, which docs/web.md describes."""
