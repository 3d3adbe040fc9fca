"""The state of `bayes` without its users, and without the times at which items were rated."""

from dataclasses import replace

import numpy as np

from recsys_core import Anonymiser
from recsys_plugins.predictors.factors.outlook import Outlook
from recsys_plugins.predictors.factors.state import State


def anonymous_state(state: State, anonymiser: Anonymiser) -> State:
    """It folds a person in as before, and answers for the unknown user at unseen times."""
    uncertainty = replace(
        state.uncertainty,
        users=anonymiser.users(state.uncertainty.users),
        items=anonymiser.items(state.uncertainty.items),
    )
    return replace(
        state,
        vectors=state.vectors.anonymous(anonymiser),
        uncertainty=uncertainty,
        times=[effect.without_periods() for effect in state.times],
        thresholds=None if state.thresholds is None else anonymiser.users(state.thresholds),
        outlook=state.outlook and _anonymous_outlook(state.outlook, anonymiser),
        former_users=state.population,
        restart=None,
    )


def _anonymous_outlook(outlook: Outlook, anonymiser: Anonymiser) -> Outlook:
    by_user, by_item = anonymiser.users, anonymiser.items
    users, items = outlook.users, outlook.items
    return replace(
        outlook,
        users=replace(users, is_new=by_user(users.is_new), by_partner=by_item(users.by_partner)),
        items=replace(items, is_new=by_item(items.is_new), by_partner=by_user(items.by_partner)),
        drift=by_user(outlook.drift),
        youth=by_item(outlook.youth) if len(outlook.youth) else outlook.youth,
        item_drift=by_item(outlook.item_drift) if len(outlook.item_drift) else outlook.item_drift,
        last=np.array([outlook.end]),  # the unknown user's own is the time of the first rating
    )
