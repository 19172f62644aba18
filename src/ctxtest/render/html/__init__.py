"""HTML pages: what they all share, and the map."""
