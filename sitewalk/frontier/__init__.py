"""What to fetch next, and when. Nothing here does I/O, and the time is an argument."""
