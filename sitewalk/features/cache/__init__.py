"""`--cache`, `--offline` and `--archive`: answering from stored responses, and keeping new ones."""
