"""The household's data, which changes only through `home.Home`, and the page and the Pi that it serves."""
