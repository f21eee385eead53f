"""The local folder that holds snapshots, the cache and leases."""
