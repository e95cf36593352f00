"""All that is known of OpenCV 4."""
