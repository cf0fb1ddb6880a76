"""The web's rules, as functions that do no I/O and take the time as an argument."""
