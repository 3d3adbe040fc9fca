"""The HTML report: facts about the data, and how well models predict it."""
