"""Where consumers run: `pool` shares out the jobs over a crew of processes or of Ray actors."""
