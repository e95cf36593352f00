"""All that is known of MNN."""
