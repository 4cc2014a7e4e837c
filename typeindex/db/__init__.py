"""Tables, views and connections. No other layer knows a SQL dialect."""
