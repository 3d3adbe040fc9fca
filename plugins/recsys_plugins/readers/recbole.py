"""RecBole's atomic files, whose headers give a type after each name: `user_id:token`."""

import re
from pathlib import Path

import recsys_core
from recsys_core import Reader, ReadOptions, Source, Text
from recsys_plugins.readers.folders import file_named, files_named, first_lines

_HEADER = re.compile(r"([^\t,;]+:(token|float)(_seq)?([\t,;]|$))+")
_GENRES = re.compile(r"(class|genres?|categories|category):token_seq")


class RecBole(Reader):
    """RecBole's .inter file, with the .item and .user files of its name."""

    name = "recbole"

    def find(self, path: Path) -> Source | None:
        files = [path] if path.is_file() else files_named(path, r"[^.].*\.inter")
        if len(files) != 1 or not _HEADER.fullmatch("".join(first_lines(files[0])[:1])):
            return None
        stem = re.escape(files[0].name.partition(".")[0])
        items, users = (file_named(files[0].parent, rf"{stem}\.{end}") for end in ("item", "user"))
        return Source(files, items, users)

    def table(self, source: Source, options: ReadOptions) -> recsys_core.Table:
        from recsys_plugins.readers.delimited.chunks import text_table  # it loads Arrow
        from recsys_plugins.readers.delimited.layout import Layout

        text = Text.of_file(source.ratings[0], options.encoding)
        line = text.head().data.decode().partition("\n")[0]
        names = line.split(separator := max("\t,;", key=line.count))
        # The words of a sequence are a genre each, unless commas divide them.
        if options.side and (
            listed := [at for at, name in enumerate(names) if _GENRES.fullmatch(name)]
        ):
            rows = [row.split(separator) for row in text.whole().data.decode().split("\n")]
            spaced = not any("," in "".join(row[listed[0] : listed[0] + 1]) for row in rows)
            for row in (row for row in rows if spaced and len(row) > listed[0]):
                row[listed[0]] = row[listed[0]].replace(" ", "|")
            names[listed[0]] = "genres"
            text = Text.of_bytes("\n".join(map(separator.join, rows)).encode(), text.name)
        layout = Layout(separator, len(names), [name.partition(":")[0] for name in names], skip=1)
        return text_table(text, options, layout)
