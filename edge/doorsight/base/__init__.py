"""What every layer needs: array names, safe writes, people's names and packing."""
