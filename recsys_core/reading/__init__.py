"""Files as people save them, turned into the data model. Every reader goes through here."""
