"""The door's voice: what it says, when it says it, and the speaker that plays it."""
