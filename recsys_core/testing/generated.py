"""Small generated data with planted structure, for tests."""

import numpy as np
import pandas as pd


def generated_ratings(
    users: int = 60, items: int = 40, density: float = 0.4, seed: int = 0
) -> pd.DataFrame:
    """Generated stars with planted tastes, times, titles and genres."""
    random = np.random.RandomState(seed)
    taste = random.normal(0, 0.7, (users, 2)) @ random.normal(0, 0.7, (2, items))
    score = 3.4 + taste + random.normal(0, 0.5, (users, 1)) + random.normal(0, 0.5, items)
    user, item = random.permutation(np.argwhere(random.random((users, items)) < density)).T
    return pd.DataFrame(
        {
            "user": [f"u{number}" for number in user],
            "item": [f"i{number}" for number in item],
            "rating": np.rint(score[user, item] + random.normal(0, 0.4, len(user))).clip(1, 5),
            "time": 1_000_000_000 + random.randint(0, 10**8, len(user)),
            "title": [f"Film {number} ({1960 + number % 40})" for number in item],
            "genres": np.array(["Comedy", "Drama", "Comedy|Drama"])[item % 3],
        }
    )


def generated_log(
    users: int = 300, items: int = 80, length: int = 10, seed: int = 0
) -> pd.DataFrame:
    """Generated plays in order of time. Users keep to a genre, and often take its next item."""
    random = np.random.RandomState(seed)
    item = np.empty((length, users), int)
    for step in range(length):
        genre = (
            np.where(random.random(users) < 0.85, np.arange(users), random.randint(0, 4, users)) % 4
        )
        anew = genre + 4 * (random.random(users) ** 2 * (items // 4)).astype(int)
        follows = (random.random(users) < 0.4) & (step > 0)
        item[step] = np.where(follows, (item[step - 1] + 4) % items, anew)
    flat = item.ravel()
    return pd.DataFrame(
        {
            "user": [f"u{number % users}" for number in range(len(flat))],
            "item": [f"i{number}" for number in flat],
            "plays": random.geometric(0.3, len(flat)),
            "time": 1_600_000_000 + 600 * np.arange(len(flat)),
            "title": [f"Song {number}" for number in flat],
            "genres": np.array(["Folk", "Jazz", "Rock", "Soul"])[flat % 4],
        }
    )
