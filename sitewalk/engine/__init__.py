"""Running a crawl. Start reading at `producer.py`, then `consumer.py`.

`messages` and `plan` are what the two say to each other, and `crawl` is the caller's side.
"""
