"""All that is known of Caffe."""
