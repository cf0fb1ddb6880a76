"""Tools for AI assistants, over the Model Context Protocol. The caller is never trusted."""
