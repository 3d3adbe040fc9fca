"""The data model: ids, scale, catalogue, ratings and their sparse rows."""
