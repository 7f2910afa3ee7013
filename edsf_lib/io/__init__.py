"""What goes to and from disk: tables, models, parameters, records and cache keys."""
