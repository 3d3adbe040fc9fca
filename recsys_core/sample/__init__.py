"""Generated ratings in the Netflix layouts, and the small sample that ships with the package."""
