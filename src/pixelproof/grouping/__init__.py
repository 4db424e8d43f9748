"""Which images must stay on one side of a split. The entry is `find.py`.

Labels are seen only as strata and as opaque text, so this serves every task alike.
"""
