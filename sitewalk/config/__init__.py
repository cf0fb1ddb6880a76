"""Options. Each is declared once; its flag, key, variable, keyword and reference come from that."""

from sitewalk.config.options import DECLARED, Options, build_options, parse_options

__all__ = ["DECLARED", "Options", "build_options", "parse_options"]
