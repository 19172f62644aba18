"""The check language: matchers over events, and one small judge for each kind of check. All of it streams."""
