"""One renderer a format. The human formats share a page, and differ only in how they paint it."""
