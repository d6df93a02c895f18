"""Running a heatmap model and acting on its output. Nothing here imports torch."""
