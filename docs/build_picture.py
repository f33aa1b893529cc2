"""Draws the README's picture: python docs/build_picture.py"""

from pathlib import Path

from matplotlib.figure import Figure
from river import forest

from river_extra_drift import DriftForecastingClassifier, plot, synth

LEARNT, DELAY = 6900, 600

rows = list(synth.RotatingGaussians(variance=0.12, seed=0, time="t").take(LEARNT + DELAY))
now = LEARNT + DELAY - 1
reacting, forecasting = forest.ARFClassifier(seed=1), DriftForecastingClassifier()
untimed = [({"x1": x["x1"], "x2": x["x2"]}, y) for x, y in rows]
for t, (x, y) in enumerate(untimed[:LEARNT]):
    reacting.learn_one(x, y)
    forecasting.learn_one(x, y, t=t)

figure = Figure(figsize=(9, 4.4), layout="constrained")
titles = "Reacts: River's ARFClassifier", "Forecasts: DriftForecastingClassifier"
panels = zip(figure.subplots(1, 2), (reacting, forecasting), (None, now), titles, strict=True)
for ax, model, t, title in panels:
    latest = untimed[-100:]
    plot.decision_map(model, latest, t=t, limits=((-2, 2), (-2, 2)), n_tiles=80, ax=ax)
    options = {} if t is None else {"t": t}
    errors = sum(model.predict_one(x, **options) != y for x, y in latest)
    ax.set(title=f"{title}\n{errors} of 100 rows wrong", aspect="equal")
    for side in (1, -1):
        arrow = {"arrowstyle": "-|>", "connectionstyle": "arc3,rad=-0.25", "linewidth": 2}
        ax.annotate("", (0.8 * side, 1.65 * side), (-0.9 * side, 1.6 * side), arrowprops=arrow)
figure.axes[0].get_legend().remove()
figure.suptitle(f"Two classes turn clockwise, and the newest label is {DELAY} rows old")
figure.savefig(Path(__file__).with_name("forecast.png"), dpi=100)
