"""From terms to counts, in bounded memory."""
