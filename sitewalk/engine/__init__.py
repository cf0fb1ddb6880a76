"""Running a crawl. Start reading at `producer.py`, then `consumer.py`."""
