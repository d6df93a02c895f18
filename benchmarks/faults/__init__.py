"""Kills and full disks."""
