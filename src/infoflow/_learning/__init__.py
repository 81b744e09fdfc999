"""Small networks and their training. Its modules load torch, so import them on first use."""
