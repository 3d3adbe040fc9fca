"""What reading makes of each file and column, also where it ends in a refusal."""

from recsys_core.data.notes import ColumnUse
from recsys_core.sources.loading import data_source
from recsys_core.sources.options import Options
from recsys_core.sources.workspace import Workspace
from recsys_core.tables.roles.choice import UnclearColumns


def column_uses(options: Options) -> tuple[list[ColumnUse], UnclearColumns | None]:
    """Each column's role and the reason. If roles are unclear: those so far, and the refusal."""
    try:
        source = data_source(options, Workspace.of(options))
        notes = source.load().notes
    except UnclearColumns as refusal:
        return list(refusal.uses), refusal
    notes.log(source.name)
    return notes.columns, None
