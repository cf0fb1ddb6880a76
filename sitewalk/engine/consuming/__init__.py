"""The parts of a consumer: reading a response, scraping it, and running the handler."""
