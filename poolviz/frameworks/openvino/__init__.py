"""All that is known of OpenVINO."""
