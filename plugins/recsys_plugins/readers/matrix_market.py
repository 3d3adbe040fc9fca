"""MatrixMarket, the text format of sparse matrices."""

import io
from dataclasses import replace
from pathlib import Path

import recsys_core
from recsys_core import Reader, ReadOptions, RecsysError, Source, Text, limits
from recsys_plugins.readers.folders import beside, first_lines


class MatrixMarket(Reader):
    """A MatrixMarket file. Its rows are users, and users and items count from 1."""

    name = "mtx"

    def find(self, path: Path) -> Source | None:
        found = "".join(first_lines(path)[:1]).lower().startswith("%%matrixmarket")
        return beside([path], path.parent) if found else None

    def table(self, source: Source, options: ReadOptions) -> recsys_core.Table:
        import pyarrow as pa
        from scipy import sparse
        from scipy.io import mminfo, mmread

        data = Text.of_file(path := source.ratings[0], options.encoding).whole().data
        try:
            _, _, entries, _, kind, _ = mminfo(io.BytesIO(data))
            limits.check_size(path, entries)
            if entries > len(data) or kind == "complex":
                raise ValueError(f"its header promises {entries:,} {kind} entries")
            matrix = sparse.coo_array(mmread(io.BytesIO(data), spmatrix=False))
        except RecsysError:
            raise
        except (ValueError, OverflowError) as error:
            raise RecsysError(f"{path}: not a matrix of ratings ({error}). Correct it.") from error
        ids = [matrix.row + 1, matrix.col + 1][:: -1 if options.rows == "items" else 1]
        cells = {"user": ids[0], "item": ids[1]} | (
            {} if kind == "pattern" else {"value": matrix.data}
        )
        return replace(recsys_core.Table.of(pa.table(cells), path), unrated_are_seen=False)
