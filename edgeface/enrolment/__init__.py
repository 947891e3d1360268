"""From pictures of a person to a door that knows them."""
