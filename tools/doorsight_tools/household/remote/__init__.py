"""Both ends of the conversation between the laptop and the Pi, over the user's own ssh."""
