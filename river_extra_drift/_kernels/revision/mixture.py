"""Mixes several opinions on a row, by how each did on the answers that were really given.

The answer mixes three *finalists* by their recent log losses: the model's own answer, the
tracker's, and a *blend* of the model's answer with all the other opinions. The blend's weights move
a little towards each label's posterior. It pays where labels come late and in runs, as no single
opinion can be trusted there.
"""

import math
from typing import Any

from ..arrays import Floats, Records, Singles, block, record
from ..jit import kernel
from ..vectors import softmax

# The opinions. The model's rivals come last, and the blend is of those from OWN on.
BLEND, TRACKER, OWN, RECENT_ANSWERS, ARRIVALS, FIRST_RIVAL = range(6)
N_FINALISTS = OWN + 1

BLEND_RATE = 0.002  # errors come in long runs, which a quicker rate would chase
RETURN_RATE = 2e-4  # towards equal weights, so that none is lost for good
# The finalists' memory, in labels. It starts short, as a model soon outgrows its first mistakes.
FIRST_MEMORY, MEMORY_GROWTH, FINAL_MEMORY = 120.0, 0.15, 2000.0
LEAST_PROBABILITY = 1e-3  # so that no one label decides among the finalists
DECISIVENESS = 0.4  # log odds for each standard error of a finalist's lead over the model
WARINESS = 0.2  # and for each squared one of a lag, so that a clear loser has no say
# A label counts as at least so uncertain, in nats, and the sum of the squares has a floor. So a
# steady but tiny lead, as in a long run of one class, decides nothing.
LEAST_GAIN, LEAST_SQUARES = 0.12, 0.5
HEAD_STARTS = (3.0, 0.0)  # the blend's and the tracker's log odds against the model, with no lead
HANDICAP, HANDICAP_LABELS = 5.0, 30.0  # both lose so much more while hardly any label has come
# And so much while labels are prompt, as the pool itself is then scored on the answers given.
PROMPT_HANDICAP, PROMPT_ROWS = 7.0, 6.0
TINY = 1e-6

OPINION = record("weight lead squares say")  # the last three are for finalists


def blueprint(n_rivals: int) -> Any:
    fill = {"weight": 1.0 / (FIRST_RIVAL + n_rivals - OWN)}
    return block(OPINION, opinion=FIRST_RIVAL + n_rivals, fill=fill)


@kernel
def share_out(mixture: Records, n_labels: float, horizon: float, scores: Floats) -> None:
    """`horizon` is about how many rows the answers are ahead of the labels."""
    handicap = HANDICAP / (1.0 + (n_labels / HANDICAP_LABELS) ** 2)
    handicap += PROMPT_HANDICAP / (1.0 + (horizon / PROMPT_ROWS) ** 2)
    scores[OWN] = 0.0
    for m in range(OWN):
        evidence = mixture[m].lead / math.sqrt(mixture[m].squares + LEAST_SQUARES)
        scores[m] = HEAD_STARTS[m] - handicap + DECISIVENESS * evidence
        scores[m] -= WARINESS * min(evidence, 0.0) ** 2
    softmax(scores[:N_FINALISTS])
    for m in range(N_FINALISTS):
        mixture[m].say = scores[m]


@kernel
def combine(mixture: Records, opinions: Singles, answer: Floats) -> None:
    """Fill in the blend among `opinions[class, opinion]`, and the answer."""
    for k in range(len(answer)):
        blend = 0.0
        for m in range(OWN, len(mixture)):
            blend += mixture[m].weight * opinions[k, m]
        opinions[k, BLEND] = blend
        others = mixture[BLEND].say * blend + mixture[TRACKER].say * opinions[k, TRACKER]
        answer[k] = mixture[OWN].say * answer[k] + others


@kernel
def learn(mixture: Records, given: Singles, weight: float, n_labels: float) -> None:
    """`given` is the probability that each opinion gave to the label."""
    blend, equal = 0.0, 1.0 / (len(mixture) - OWN)
    for m in range(OWN, len(mixture)):
        blend += mixture[m].weight * (given[m] + TINY)
    for m in range(OWN, len(mixture)):
        mixture[m].weight *= 1.0 + weight * BLEND_RATE * ((given[m] + TINY) / blend - 1.0)
        mixture[m].weight += RETURN_RATE * (equal - mixture[m].weight)
    kept = 1.0 - 1.0 / min(FINAL_MEMORY, FIRST_MEMORY + MEMORY_GROWTH * n_labels)
    for m in range(OWN):
        ratio = (given[m] + LEAST_PROBABILITY) / (given[OWN] + LEAST_PROBABILITY)
        gain = weight * math.log(ratio) + TINY**2
        mixture[m].lead = kept * mixture[m].lead + gain
        mixture[m].squares = kept * mixture[m].squares + gain * gain + LEAST_GAIN**2
