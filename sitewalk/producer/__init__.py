"""The producer: it owns the seen set and the task queue. Start reading at `loop.py`."""
