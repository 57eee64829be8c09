"""From counts to columns, and from terms to rows."""
