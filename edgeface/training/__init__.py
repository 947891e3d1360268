"""From photo folders to a model. The daemon never imports this package."""
