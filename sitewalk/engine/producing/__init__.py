"""The parts of the producer: its books, the jobs that it makes, and its use of outcomes."""
