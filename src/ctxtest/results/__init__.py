"""What each command finds out, as frozen data that every format is rendered from."""
