from pathlib import Path

from recsys_core import Reader, Source, file_named, layout_of


class MovieLens(Reader):
    """The MovieLens layouts: u.data, ratings.dat with ::, and ratings.csv."""

    name = "movielens"

    def find(self, path: Path) -> Source | None:
        ratings = (
            path
            if path.is_file()
            else file_named(path, r"u\.data", r"ratings\.dat", r"ratings\.csv")
        )
        if not ratings or not (layout := layout_of(ratings)):
            return None
        folder = ratings.parent
        if layout.separator == "::":
            items, users = file_named(folder, r"movies\.dat"), file_named(folder, r"users\.dat")
        elif layout.header and "movieid" in map(str.lower, layout.header):
            items, users = file_named(folder, "movies"), file_named(folder, "users")
        elif ratings.name.lower().startswith("u.data") or file_named(folder, r"u\.item"):
            items, users = file_named(folder, r"u\.item"), file_named(folder, r"u\.user")
        else:
            return None
        return Source([ratings], items, users, file_named(folder, r"probe\.txt"))
