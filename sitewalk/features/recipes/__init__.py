"""`scrape`: fetching the pages that a recipe is learned from, and judging what it gave."""
