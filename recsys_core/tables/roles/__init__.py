"""Which column is the user, the item, the rating or the weight, and the time.

The `columns` option is final. So is a header that names a role plainly, with no rival. Values
only choose between rivals, and where two readings fit, the table is refused.
"""
