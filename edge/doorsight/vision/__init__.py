"""From pixels to tracked faces and their features."""
