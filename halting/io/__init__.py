"""Files in and out: tables, archives and outputs. Nothing here knows what the data means."""
