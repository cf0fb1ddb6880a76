"""Reading what was sent to a terminal."""

import re


def left_on_screen(shown):
    """The lines that remain, once a terminal has moved up and erased as it was told."""
    lines = [""]
    for piece in re.split(r"(\x1b\[[?\d;]*\w|\r|\n)", shown):
        if piece == "\n":
            lines.append("")
        elif piece == "\x1b[1A":
            lines.pop()
        elif piece == "\x1b[2K":
            lines[-1] = ""
        elif piece.isprintable():
            lines[-1] += piece
    return lines
