"""The probe run: each part of a probe is answered as it arrives, and an RMSE ends the output."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from recsys_core.data.arrays import NO_TIME, Array
from recsys_core.data.dataset import Pairs
from recsys_core.experiments.answers import Answers
from recsys_core.models.fitted import FittedModel
from recsys_core.queries.predicting import report_unknown
from recsys_core.running.probes import Probe, probe_cell
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.feedback import log, plural


@dataclass
class Run:
    """One pass over a probe, with the running counts behind its footer."""

    model: FittedModel
    answers: Answers
    unanswered: str
    """Why a pair may have no answer, and the option that would score it."""
    decimals: int = 1
    asked: int = field(default=0, init=False)
    scored: int = field(default=0, init=False)
    unknown: int = field(default=0, init=False)
    _squares: float = field(default=0.0, init=False)

    @property
    def rmse(self) -> float | None:
        """Of the predictions as printed so far, or None if no pair had an answer."""
        return math.sqrt(self._squares / self.scored) if self.scored else None

    def output(self, probes: Iterable[Probe]) -> Iterator[str]:
        """The text for each part of the probe as it arrives, and then the footer."""
        catalog = self.model.catalog
        users = catalog.users.extended(self.answers.more_users)
        items = catalog.items.extended(self.answers.more_items)
        for probe in probes:
            yield self._answered(probe, probe.pairs(users, items))
        report_unknown(self.unknown)
        if missing := self.asked - self.scored:
            scope = "the RMSE leaves them out" if self.scored else "there is no RMSE"
            counts = f"{missing:,} of {plural(self.asked, 'pair')}"
            log.warning("no held-out answer for %s, so %s: %s", counts, scope, self.unanswered)
        if self.rmse is not None:
            yield f"RMSE: {self.rmse:.{max(2, self.decimals + 1)}f}\n"

    def _answered(self, probe: Probe, pairs: Pairs) -> str:
        at = self.answers.locate(pairs)
        held = at >= 0
        time = pairs.time.copy()
        time[held] = np.where(time[held] == NO_TIME, self.answers.time[at[held]], time[held])
        printed = _rounded(
            self.model.predict_pairs(Pairs(pairs.user, pairs.item, time)), self.decimals
        )
        errors = printed[held] - self.answers.rating[at[held]]
        self._squares += float(np.square(errors).sum())
        self.asked += len(pairs)
        self.scored += len(errors)
        self.unknown += int(self.model.falls_back(pairs).sum())
        distinct, which = np.unique(printed, return_inverse=True)
        lines = np.array([f"{value:.{self.decimals}f}\n" for value in distinct.tolist()], object)
        heads = np.array([f"{probe_cell(movie)}:\n" for movie in probe.movies[1:]], object)
        return "".join(np.insert(lines[which], probe.opens, heads).tolist())


def _rounded(predictions: Array, decimals: int) -> Array:
    """Rounding twice keeps a machine's last bits from deciding a tie. Adding 0 mends -0."""
    rounded: Array = np.rint(np.round(predictions * 10**decimals, 7)) / 10**decimals + 0.0
    return rounded


def nonempty(probes: Iterable[Probe], name: str) -> Iterator[Probe]:
    """The same parts, and an error at their end if none had a movie."""
    empty = True
    for probe in probes:
        empty = empty and len(probe.movies) == 1
        yield probe
    if empty:
        raise RecsysError(f"{name}: the probe is empty. Give 'movie:' lines, each with customers.")
