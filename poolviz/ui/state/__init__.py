"""What a user is looking at: a layer, its data and a place in the picture. No Streamlit here."""
