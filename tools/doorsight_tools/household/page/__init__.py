"""The local page on which a person says who came, so that the gallery learns from the door."""
