"""Nested cross-validation: config → tasks → fold records in a journal."""
