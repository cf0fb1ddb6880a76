"""Options. Each is declared once; its flag, key, variable, keyword and reference come from that."""
