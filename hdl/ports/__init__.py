"""The links by which a host reaches a core."""
