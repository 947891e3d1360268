"""The door's own site, for phones. Its pages do their work by calling `people.owner`."""
