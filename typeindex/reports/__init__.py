"""The figures that the dashboard shows, apart from any web framework."""
