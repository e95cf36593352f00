"""One framework's layer as code for another, proved from the plans."""
