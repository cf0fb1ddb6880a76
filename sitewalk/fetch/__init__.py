"""Making requests: the transport protocol, the address guard, and one file for each transport."""
