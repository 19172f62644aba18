"""Questions asked of the graphs: the check, the sweep, findings and differences."""
