"""The page that a household keeps open: a Flask application, and the plain modules in static/."""
