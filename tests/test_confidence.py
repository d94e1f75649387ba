"""From scores to nats, for meshes and unordered photos."""

import numpy as np
import pytest

from nextview.evidence.calibrator import Odds
from nextview.evidence.confidence import Confidence, fitted_offset
from nextview.evidence.match import Standings
from nextview.meshes.metric import size_nats
from nextview.meshes.ruler import Apparent, Ruler


def test_the_leader_gets_its_own_odds_and_the_others_their_margins():
    standings = Standings({0: 3.0, 1: 7.0}, {0: 8.0, 1: 2.0})
    assert Confidence().weighed(standings) == (Odds(2.0), {1: 0.0, 0: -4.0})
    assert Confidence(2.0, 1.0).weighed(standings) == (Odds(3.0), {1: 0.0, 0: -2.0})
    assert Confidence().weighed(Standings({0: 0.0}, {0: 99.0}))[0].known < 10


@pytest.mark.parametrize("temperature", [0.7, 2.0])
def test_a_fit_recovers_the_temperature(temperature):
    rng, trials = np.random.default_rng(0), []
    for scores in rng.normal(0, 3, (1500, 4)):
        truth = int((scores / temperature + rng.gumbel(size=4)).argmax())
        trials.append((truth, Standings(dict(enumerate(scores)), dict.fromkeys(range(4), 0.0))))
    assert Confidence.fit(trials).temperature == pytest.approx(temperature, rel=0.12)


def test_an_offset_moves_either_way_but_not_up_without_strangers():
    assert fitted_offset([1.0] * 50, [-4.0] * 50) > 1
    assert fitted_offset([4.0] * 50, [-1.0] * 50) < -1
    assert fitted_offset([1.0] * 50, []) == 0


def test_size_counts_only_beyond_its_error():
    assert size_nats(1.02, 0.01) == 0 > size_nats(1.25, 0.1) > size_nats(1.25, 0.01)


def test_a_ruler_follows_a_tilted_table_past_one_misread_frame():
    rng = np.random.default_rng(0)
    seen = [Apparent(3000 + 900 * y, x, y, 640, 480) for x, y in rng.uniform(-0.3, 0.3, (14, 2))]
    ruler = Ruler.fit([*seen, Apparent(1500, 0, 0, 640, 480)])
    assert ruler.size(Apparent(1.25 * 3180, 0.1, 0.2, 640, 480)) == pytest.approx(1.25, abs=0.01)
    assert ruler.size(Apparent(3000, 0, 0, 800, 600)) is None
    handheld = [each._replace(pixels_per_meter=rng.uniform(2000, 4000)) for each in seen]
    assert Ruler.fit(handheld) is None
