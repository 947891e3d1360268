"""What the owner can see and do, and what the door asks before it opens."""
