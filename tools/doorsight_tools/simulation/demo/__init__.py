"""The demo: a rendered doorway, from enrolment to an MQTT subscriber."""
