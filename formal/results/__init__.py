"""What the Python calls return. The JSON output is these fields as they stand."""
