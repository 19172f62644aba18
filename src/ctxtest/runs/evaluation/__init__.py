"""`eval`: runs a matrix of cases, agents and variants, and keeps what happened."""
