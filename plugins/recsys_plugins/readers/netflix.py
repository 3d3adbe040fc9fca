from pathlib import Path

from recsys_core import Reader, RecsysError, Source, file_named, files_named, is_probe, layout_of


class Netflix(Reader):
    """The Netflix Prize layouts: training_set, combined_data files, or one file of blocks."""

    name = "netflix"

    def find(self, path: Path) -> Source | None:
        if path.is_file():
            layout = layout_of(path)
            return _with_side_files([path], path.parent) if layout and layout.blocks else None
        inside = path / "training_set"
        parts = files_named(inside, r"mv_\d+") or files_named(path, r"mv_\d+|combined_data_\d+")
        if not parts:
            return None
        if len({part.name.partition(".")[0] for part in parts}) < len(parts):
            raise RecsysError(
                f"{path}: some parts are there twice, in two forms. Keep one of each."
            )
        if len(parts) == 1 and is_probe(parts[0]):
            return None
        return _with_side_files(parts, path)


def _with_side_files(parts: list[Path], folder: Path) -> Source:
    if folder.resolve().name == "training_set":
        folder = folder.resolve().parent
    return Source(parts, file_named(folder, "movie_titles"), probe=file_named(folder, "probe"))
