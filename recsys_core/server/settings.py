"""What a server is started with, in a form that reaches its workers too."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from recsys_core.sources.options import Options

_VARIABLE = "RECSYS_SERVER_SETTINGS"


@dataclass(frozen=True)
class Settings:
    """`options` name the model, or the data to fit one to."""

    options: Options
    events: Path | None
    host: str
    port: int
    workers: int

    @property
    def token(self) -> str | None:
        """What callers must bear, if anything. It is no option, as others can read those."""
        return os.environ.get("RECSYS_TOKEN", "").strip() or None

    def hand_down(self) -> None:
        """Leave them in the environment, for the processes that this one starts."""
        os.environ[_VARIABLE] = json.dumps(asdict(self), default=str)

    @classmethod
    def inherited(cls) -> Settings:
        """Those that were handed down."""
        given = json.loads(os.environ[_VARIABLE])
        events = given["events"] and Path(given["events"])
        return cls(**given | {"options": Options(**given["options"]), "events": events})
