"""The characters in users' text that a terminal, page or spreadsheet would obey, not show."""

# Controls but for tab and newline, the marks that reorder text, and the stand-ins for a name's
# invalid bytes; for use inside the brackets of a regular expression.
UNPRINTABLE = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
