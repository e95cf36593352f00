"""Lessons and exercises. No Streamlit here."""
