"""Bot challenges, and crawls that are mostly turned away."""
