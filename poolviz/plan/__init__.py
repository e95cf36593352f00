"""What a layer computes, as tables of windows. Nothing here sees data or knows a framework."""
