"""Save a tiny model, and what it predicts, for each predictor whose versions have none yet.

These files stand for what users have saved. Never change or remove one. `als-1-in-2` is state
version 1 in container version 2, and a name without `in` has the first container.
"""

import json
from pathlib import Path

import recsys_core
from recsys_core.models.migrations import VERSION
from recsys_core.testing import generated_log, generated_ratings

SPECS = {
    "effects": "effects:terms=item+user+year+release+genres+genre+user-genres+user-day+item-week",
    "pairs": "pairs:top=3",
    "als": "als:rank=2",
    "bayes": "bayes:rank=2,sweeps=30",
    "ials": "ials:rank=4",
    "cascade": "cascade:members=ease+ials[rank=4]+next+content",
    "blend": "blend:members=effects+bayes[rank=2,sweeps=30]",
}

for name in (predictors := recsys_core.Registry().predictors):
    path = Path(__file__).with_name(f"{name}-{predictors[name].state_version}-in-{VERSION}.npz")
    if not path.exists():
        ratings = generated_ratings(*((100, 40, 0.52) if name == "blend" else (15, 12, 0.5)))
        ratings.loc[ratings.index[-3:], "rating"] = 99
        pages = ratings[["item"]].drop_duplicates().assign(pages=100)
        data = recsys_core.load(ratings, items=pages, features="pages")
        if not predictors[name].predicts_ratings():
            data = recsys_core.load(
                ratings := generated_log(*((230, 24, 6) if name == "cascade" else (15, 12, 4)))
            )
        model = recsys_core.fit(data, SPECS.get(name, name))
        model.save(path)
        users, items = [*ratings.user[:5], "nobody"], ["nothing", *ratings.item[2:7]]
        pairs = [users, items, ratings.time[:6].tolist()]
        # The ranker behind a list from ratings is not in the file.
        listed = model.recommend(users[0] if model.predictor.is_ranker() else [], 3)
        saved = {"pairs": pairs}
        saved["predictions"] = model.predict(*pairs).tolist() if model.gives_ratings else None
        saved |= {"titles": listed.title.tolist(), "scores": listed.score.tolist()}
        path.with_suffix(".json").write_text(json.dumps(saved) + "\n")
