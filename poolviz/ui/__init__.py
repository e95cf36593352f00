"""The Streamlit app: its state and links, widgets, lessons, limits and timings."""
