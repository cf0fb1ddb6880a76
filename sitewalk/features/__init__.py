"""Features around the engine. `order.py` lists them, and `producer/hooks.py` has their hooks."""
