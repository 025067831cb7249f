"""How tables and figures look, and how to tell ours from a user's own files."""
