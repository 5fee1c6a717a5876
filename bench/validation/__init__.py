"""The comparisons of docs/validation.md, a module for each kind of source."""
