"""A synthetic tour of the product."""
