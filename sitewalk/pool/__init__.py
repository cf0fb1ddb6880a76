"""Where consumers run: `pool` shares out the jobs over local processes or Ray actors."""
