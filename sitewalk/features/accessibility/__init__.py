"""`--accessibility`: axe-core on a few pages of each template."""
