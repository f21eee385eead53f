"""What `lafs monitor` finds out about a version, from rows that it scores between retrainings."""
