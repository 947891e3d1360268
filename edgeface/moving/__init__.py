"""Moving a household: to a backup, from one, and between doors."""
