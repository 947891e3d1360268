"""From camera frames to followed faces, and the checks made on them."""
