"""Scores and benchmark protocols."""
