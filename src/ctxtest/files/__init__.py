"""The only way to files: the tree, the machine, Git and patterns."""
