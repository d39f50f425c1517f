"""What a worker computes with: its GPU and its packages."""
