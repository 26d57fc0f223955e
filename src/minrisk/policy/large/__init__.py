"""Tables too large for memory: a sample makes the choices, and passes do the rest."""
