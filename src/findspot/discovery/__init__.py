"""Saliency, regions, pooling, graphs and objects, as pure array functions."""
