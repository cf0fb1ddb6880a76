"""`--download` and `ctx.download`: saving files, each exactly once."""
