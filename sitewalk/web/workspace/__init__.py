"""`serve DIR`: the pages that start and show projects, tables, mirrors and redirect checks."""
