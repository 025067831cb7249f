"""Tables, figures and verdicts, made from journals alone."""
