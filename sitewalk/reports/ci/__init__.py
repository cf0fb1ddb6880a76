"""What a build needs from `check` and `audit` alike: its formats, and a baseline."""
