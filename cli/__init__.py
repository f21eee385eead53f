"""The `lafs` command."""
