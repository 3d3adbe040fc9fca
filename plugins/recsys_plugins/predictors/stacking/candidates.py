"""The members' candidates for a batch of people, and all that the trees may know of each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from recsys_core import (
    Anonymiser,
    Array,
    Dataset,
    FillOrder,
    FittedModel,
    Histories,
    Rows,
    anonymous_model,
    fast_kernel,
    totals,
)
from recsys_plugins.predictors.stacking import likeness

DISLIKES, MIXTURE = "nearness to dislikes", "the members together"
_RECENT, _FADING = 10, np.float32(0.7)
_LEADING = 20  # candidates that stand in for a history, to reach items two steps from it
_SHARPNESS = 3  # so that an item twice as near to a dislike keeps about a sixth of its score
_Column = tuple[str, Array]


@dataclass(frozen=True)
class Candidates:
    """A row for each person."""

    items: Array
    """Padded with −1."""
    inputs: Array
    """People × items × inputs. The first are the mixture and each member's own score."""
    labels: list[str]
    """What each input is about."""
    mixture: Array
    """For every item: the sum of the members' scores, each over the person's best."""
    welcome: Array
    """For each candidate: 1, or less if it is nearer to a dislike than to anything liked."""


@dataclass(frozen=True)
class Proposers:
    """Fitted members, with what else is known of the items in their data.

    Saved trees rely on these inputs and their order: a change needs a new `state_version`.
    """

    members: list[FittedModel]
    items: Array
    """Each item's log count, popularity now, mean interest, lateness, and users' activity."""
    nearest: dict[str, Rows]
    """By `users`, and by any description."""
    dated: bool
    graded: bool
    """Whether interest varies, as it does with ratings or weights."""

    @classmethod
    def of(
        cls,
        members: Sequence[FittedModel],
        train: Dataset,
        described: Mapping[str, Rows],
        like: Dataset,
    ) -> Proposers:
        """From members fitted to `train`, with the inputs that suit the data it is `like`."""
        histories, counts = train.histories(), train.item_counts
        length = np.repeat(histories.counts, histories.counts)

        def mean(values: Array) -> Array:
            centred = values - values.mean(dtype=float)
            return np.asarray(totals(histories.index, len(counts), centred) / (counts + 3))

        assert members[0].popularity is not None
        facts = [
            np.log1p(counts),
            members[0].popularity,
            mean(histories.interest),
            mean(-histories.steps_back / length),
            mean(np.log(length)),
        ]
        nearest = {"users": likeness.by_users(histories.likes(), len(counts)), **described}
        kind = like.is_dated, like.scale.high > like.scale.low
        return cls(list(members), np.column_stack(facts).astype(np.float32), nearest, *kind)

    def anonymous(self, anonymiser: Anonymiser) -> Proposers:
        """Without the users that the members know."""
        return replace(
            self,
            members=[anonymous_model(member, anonymiser) for member in self.members],
            items=anonymiser.items(self.items),
            nearest={kind: anonymiser.item_pairs(own) for kind, own in self.nearest.items()},
        )

    @cached_property
    def _order(self) -> FillOrder:
        """The members' common order for equal scores, with every item that any of them lists."""
        orders = [member.fill_order for member in self.members]
        return replace(orders[0], rank=np.max([order.rank for order in orders], axis=0))

    def propose(self, histories: Histories, count: int) -> Candidates:
        """Each person's best `count` items by the mixture, of those that may be listed.

        Members see likes alone: trees would learn that whoever disliked a film watches its sequel.
        """
        liked = histories.where(histories.interest > 0)
        mixture, said = np.zeros((len(histories), len(self.items)), np.float32), []
        known = liked.row, liked.index
        for view in self._views(liked):
            for member in self.members:
                scores = member.score_items(view)
                # A dislike still counts as the best, or it would lift the items just below it.
                if not histories.include_seen:
                    scores[known] = 0
                best = scores.max(axis=1, keepdims=True).clip(1e-20)
                _add_scaled(scores, 1 / best[:, 0], mixture)
                said.append((member.predictor.spec, scores, best))
        histories.bar(mixture, 0)
        items, mixed = self._order.best(mixture, count, histories.allowed)
        items, mixed = np.where(mixed > 0, items, -1), mixed.clip(0)

        at = items + np.arange(len(items))[:, None] * len(self.items)
        columns = [(MIXTURE, mixed), *((name, scores.take(at)) for name, scores, _ in said)]
        columns += [
            (name, raw / own[2]) for (name, raw), own in zip(columns[1:], said, strict=True)
        ]
        columns += [*self._nearness(liked, items, mixed), *self._facts(liked, items)]
        welcome = np.ones(items.shape, np.float32)
        if self.graded:
            columns += self._favourites(liked, items)
            disliked = replace(histories, interest=-histories.interest).likes()
            total, closest, _ = likeness.nearness(disliked, self.nearest["users"], items)
            columns += [(DISLIKES, total), (DISLIKES, closest)]
            if len(disliked.index):
                welcome = self._welcome(liked.likes(), disliked, items)
        inputs = np.empty((*items.shape, len(columns)), np.float32)
        for number, (_, column) in enumerate(columns):
            inputs[..., number] = column
        return Candidates(items, inputs, [label for label, _ in columns], mixture, welcome)

    def _views(self, liked: Histories) -> Iterator[Histories]:
        """The whole history; with times, also its faded recent part and its last items."""
        yield liked
        if self.dated:
            steps = liked.steps_back
            fading = _FADING ** steps.clip(max=_RECENT).astype(np.float32)
            yield replace(liked, interest=liked.interest * fading).where(steps < _RECENT)
            yield liked.where(steps == 0)

    def _nearness(self, liked: Histories, items: Array, mixed: Array) -> Iterator[_Column]:
        history, length = liked.likes(), liked.counts.clip(1)[:, None]
        weight = np.square(_over_best(mixed[:, :_LEADING]))
        start = np.arange(len(items) + 1) * weight.shape[1]
        leading = Rows(start, items[:, :_LEADING].clip(0).ravel(), weight.ravel())
        for kind, nearest in self.nearest.items():
            total, closest, count = likeness.nearness(history, nearest, items)
            further = likeness.nearness(leading, nearest, items)[0]
            own = total, _over_best(total), closest, count / length, further, _over_best(further)
            yield from ((f"nearness, by {kind}", column) for column in own)

    def _facts(self, liked: Histories, items: Array) -> Iterator[_Column]:
        facts, length = self.items[items], liked.counts[:, None]
        usual = np.bincount(liked.row, self.items[liked.index, 0], len(liked))[
            :, None
        ] / length.clip(1)
        yield from (("popularity and record", facts[..., at]) for at in range(facts.shape[2]))
        yield from (("the kind of history", own) for own in (facts[..., 0] - usual, usual, length))

    def _favourites(self, liked: Histories, items: Array) -> Iterator[_Column]:
        """Nearness to what the person liked more than usual."""
        usual = np.bincount(liked.row, liked.interest, len(liked)) / liked.counts.clip(1)
        beyond = Rows(
            liked.start, liked.index, (liked.interest - usual[liked.row]).astype(np.float32)
        )
        total, closest, count = likeness.nearness(beyond, self.nearest["users"], items)
        own = total, closest, total / (count + 1), usual[:, None]
        yield from (("nearness to favourites", column) for column in own)

    def _welcome(self, liked: Rows, disliked: Rows, items: Array) -> Array:
        like, dislike = (
            likeness.nearness(
                replace(own, value=np.ones_like(own.value)), self.nearest["users"], items
            )[1]
            for own in (liked, disliked)
        )
        return np.asarray(((like + 0.05) / (np.maximum(like, dislike) + 0.05)) ** _SHARPNESS)


def _over_best(values: Array) -> Array:
    return np.asarray(values / values.max(axis=1, keepdims=True).clip(1e-20))


@fast_kernel
def _add_scaled(scores: Array, scale: Array, mixture: Array) -> None:
    for row in range(len(scores)):
        own, total, factor = scores[row], mixture[row], scale[row]
        for item in range(len(own)):
            total[item] += max(own[item] * factor, np.float32(-1))
