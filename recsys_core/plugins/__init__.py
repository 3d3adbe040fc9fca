"""The hooks, what each kind of plugin promises, and the registry that finds plugins."""
