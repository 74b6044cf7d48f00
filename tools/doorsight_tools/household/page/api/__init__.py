"""What the page asks of the server, one module for each tab."""
