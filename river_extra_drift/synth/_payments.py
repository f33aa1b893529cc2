"""The world behind `Transactions`: what is paid where, how risky it is, and when that is known.

What is hidden from a row, such as its merchant's state, is a hash of the row's own values. So it
can be looked up for any row, in any order, with nothing replayed or stored.
"""

import numpy as np
from scipy import special

Columns = dict[str, np.ndarray]
FEATURES = ["amount", "merchant", "category", "channel", "region", "card_age", "distance"]

START = np.datetime64("2024-01-01", "us")  # a Monday
SECOND = np.timedelta64(1, "s")
SECONDS_A_DAY = 86_400
PAYMENTS_A_DAY = 250  # so 50,000 rows span 200 days, or several waits for a label
HOURLY_TRAFFIC = np.repeat([2, 1, 3, 6, 7, 7, 6, 3], 3)  # from midnight

N_MERCHANTS = 3000  # open at any one time
MERCHANT_LIFE_DAYS = 365  # then a new one takes its rank in popularity
ZIPF_OFFSET = 10  # keeps the largest merchant to 2% of the payments
SPELL_DAYS = 45  # longer than a chargeback takes, so a breach can be learnt while it lasts
COMPROMISED_SHARE = 0.03

MEDIAN_AMOUNTS = {"grocery": 25, "dining": 20, "fuel": 40, "clothing": 55, "electronics": 120}
CHANNEL_SHARES = {"chip": 0.3, "contactless": 0.4, "online": 0.3}
REGION_SHARES = {"home": 0.85, "abroad": 0.15}
MEAN_CARD_AGE_DAYS = 600
MEDIAN_DISTANCE_KM = 5
GAP_SHARE = 0.05  # of the distances and of the categories

# What each cause adds to the log-odds of fraud.
RISK_PER_LOG_AMOUNT = 0.6
RISK_ONLINE_ABROAD = 2.0
RISK_NEW_CARD, NEW_CARD_DAYS = 1.0, 60
RISK_AT_NIGHT, NIGHT_ENDS = 1.2, 6
RISK_AT_WEEKEND, SATURDAY = 0.6, 5
RISK_COMPROMISED = 3.0

CHARGEBACK_BETA = (2, 4)  # as a share of the wait: a third on average, and seldom near either end

_OPENING, _CATEGORY, _SPELL, _BREACH, _CHARGEBACK = range(5)  # keep the hashes independent


def _uniform(key: int, *parts: np.ndarray | int) -> np.ndarray:
    """Numbers in [0, 1) that depend only on the arguments, by SplitMix64's mixing steps."""
    state: np.ndarray = np.array([key], dtype=np.uint64)
    for part in parts:
        state = state + np.asarray(part).astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        state = (state ^ (state >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ (state >> 27)) * np.uint64(0x94D049BB133111EB)
        state = state ^ (state >> 31)
    return (state >> 11) / 2**53


def _seconds(times: np.ndarray) -> np.ndarray:
    return (times - START) // SECOND


def _period(times: np.ndarray, days: int, phase: np.ndarray) -> np.ndarray:
    """The number of the period that each time is in. Phases keep periods from ending together."""
    return np.floor(_seconds(times) / (days * SECONDS_A_DAY) + phase).astype(np.int64)


def _choose(rng: np.random.Generator, shares: dict[str, float], size: int) -> np.ndarray:
    return rng.choice(np.array(list(shares), dtype=object), size, p=list(shares.values()))


def draw_times(rng: np.random.Generator, steps: np.ndarray) -> np.ndarray:
    """The times of these row numbers, in order and to the second."""
    days, share_of_day = np.divmod((steps + rng.random(len(steps))) / PAYMENTS_A_DAY, 1)
    traffic_so_far = np.r_[0, HOURLY_TRAFFIC.cumsum()] / HOURLY_TRAFFIC.sum()
    days += np.interp(share_of_day, traffic_so_far, np.linspace(0, 1, len(traffic_so_far)))
    return START + (days * SECONDS_A_DAY).astype(np.int64) * SECOND


def draw_features(rng: np.random.Generator, key: int, times: np.ndarray) -> Columns:
    """A payment at each time. A gap is NaN among numbers and None in text."""
    size, popularity = len(times), 1 / (np.arange(N_MERCHANTS) + ZIPF_OFFSET)
    ranks = rng.choice(N_MERCHANTS, size, p=popularity / popularity.sum())
    generations = _period(times, MERCHANT_LIFE_DAYS, _uniform(key, _OPENING, ranks))
    merchants = ranks + N_MERCHANTS * generations
    kinds = (len(MEDIAN_AMOUNTS) * _uniform(key, _CATEGORY, merchants)).astype(int)
    amounts = np.array(list(MEDIAN_AMOUNTS.values()))[kinds] * rng.lognormal(size=size)
    categories = np.array(list(MEDIAN_AMOUNTS), dtype=object)[kinds]
    categories[rng.random(size) < GAP_SHARE] = None
    distances = (MEDIAN_DISTANCE_KM * rng.lognormal(size=size)).round(1)
    distances[rng.random(size) < GAP_SHARE] = np.nan
    return {
        "amount": np.ceil(100 * amounts) / 100,
        "merchant": np.strings.add("m", merchants.astype(str)).astype(object),
        "category": categories,
        "channel": _choose(rng, CHANNEL_SHARES, size),
        "region": _choose(rng, REGION_SHARES, size),
        "card_age": rng.exponential(MEAN_CARD_AGE_DAYS, size).astype(np.int64),
        "distance": distances,
    }


def is_compromised(key: int, times: np.ndarray, names: np.ndarray) -> np.ndarray:
    merchants = np.strings.lstrip(names.astype(str), "m").astype(np.int64)
    spells = _period(times, SPELL_DAYS, _uniform(key, _SPELL, merchants))
    return _uniform(key, _BREACH, merchants, spells) < COMPROMISED_SHARE


def risk(key: int, times: np.ndarray, columns: Columns) -> np.ndarray:
    """The log-odds of fraud, up to a constant."""
    days, seconds = np.divmod(_seconds(times), SECONDS_A_DAY)
    is_online_abroad = (columns["channel"] == "online") & (columns["region"] == "abroad")
    return (
        RISK_PER_LOG_AMOUNT * np.log(columns["amount"])
        + RISK_ONLINE_ABROAD * is_online_abroad
        + RISK_NEW_CARD * (columns["card_age"] < NEW_CARD_DAYS)
        + RISK_AT_NIGHT * (seconds < NIGHT_ENDS * SECONDS_A_DAY / 24)
        + RISK_AT_WEEKEND * (days % 7 >= SATURDAY)
        + RISK_COMPROMISED * is_compromised(key, times, columns["merchant"])
    )


def delays(key: int, times: np.ndarray, is_fraud: np.ndarray, wait_days: float) -> np.ndarray:
    """How long each label takes: the whole wait, or for a chargeback a share of it."""
    shares = np.ones(len(times))
    luck = _uniform(key, _CHARGEBACK, _seconds(times[is_fraud]))
    shares[is_fraud] = special.betaincinv(*CHARGEBACK_BETA, luck)
    return np.ceil(shares * wait_days * SECONDS_A_DAY).astype(np.int64) * SECOND
