"""What all readers share: text, a table of columns, their roles, and the step to a `Dataset`."""
