"""Search and discovery."""
