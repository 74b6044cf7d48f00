"""`doorsight doctor`. It runs on the base install."""
