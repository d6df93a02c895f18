"""Images, video, streams, drone pose and drawing."""
