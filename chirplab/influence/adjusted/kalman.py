"""Kalman filters for a true score that evolves every week and is seen, with noise, in some.

    true(t) = persistence·true(t−1) + agent effect + coefficients·inputs(t) + shock,   variance 1 − noise
    score(t) = true(t) + error,                                                        variance noise

The expected true score is linear in the unknown agent effect and coefficients, so the filters carry one
part for each: `own` from the agent's scores, `unit` for its effect, and `pushed` for the inputs.
"""

import numpy as np

from chirplab.core.kernels import Array, kernel

HIGHEST_FORECAST_PERSISTENCE = 0.98  # at 1 an agent has no usual score to return to


@kernel
def _at_first_score(persistence: float, noise: float) -> tuple[float, float]:
    """The gain and `unit` after an agent's first score, when its true score is stationary."""
    scale = 1 - noise * min(persistence**2, 1.0)
    return (1 - noise) / scale, noise * (1 + persistence) / scale


@kernel
def forecast_errors(
    scores: Array, inputs: Array, hindsight: Array, is_change: Array, persistence: float, noise: float
) -> tuple[Array, Array]:
    """The standardised forecast error of each change, as `row[0] − coefficients·row[1:] − effect·unit`.

    Returns the rows and the units. `hindsight` holds, in each week, a correction to the previous week's first
    input.
    """
    n_inputs, n_agents, n_weeks = inputs.shape
    rows = np.empty((np.count_nonzero(is_change), 1 + n_inputs))
    units, pushed = np.empty(len(rows)), np.empty(n_inputs)
    first_gain, first_unit = _at_first_score(persistence, noise)
    size = 0
    for agent in range(n_agents):
        own, unit, variance = np.nan, first_unit, noise * first_gain
        kept = 0.0  # the share of last week's forecast that last week's score did not replace
        for week in range(n_weeks):
            score = scores[agent, week]
            if np.isnan(own):
                own = first_gain * score
                for term in range(n_inputs):
                    pushed[term] = first_unit * inputs[term, agent, week]
                continue
            own, unit = persistence * own, persistence * unit + 1
            variance = persistence**2 * variance + 1 - noise
            pushed[0] += kept * hindsight[agent, week]
            for term in range(n_inputs):
                pushed[term] = persistence * pushed[term] + inputs[term, agent, week]
            if np.isnan(score):
                kept = 1.0
                continue
            precision = 1 / (variance + noise)
            if is_change[agent, week]:
                weight = np.sqrt(precision)
                rows[size, 0], units[size] = weight * (score - own), weight * unit
                for term in range(n_inputs):
                    rows[size, 1 + term] = weight * pushed[term]
                size += 1
            kept = noise * precision
            own, unit, variance = score + kept * (own - score), kept * unit, kept * variance
            for term in range(n_inputs):
                pushed[term] *= kept
    return rows, units


@kernel
def expected_scores(scores: Array, persistence: float, noise: float) -> tuple[Array, Array]:
    """Each agent's expected true score in each week, from its scores up to then; 0 before the first.

    Also returns the hindsight: how far each week's score moves the expectation for the week before.
    """
    persistence = min(persistence, HIGHEST_FORECAST_PERSISTENCE)
    first_gain, first_unit = _at_first_score(persistence, noise)
    first_weight = first_gain * (1 + persistence) / (1 - noise)
    expected, hindsight = np.zeros(scores.shape), np.zeros(scores.shape)
    for agent in range(len(scores)):
        own, unit, variance = np.nan, first_unit, noise * first_gain
        effect, information = 0.0, first_weight / (1 - persistence)
        for week in range(scores.shape[1]):
            score = scores[agent, week]
            if np.isnan(own):
                if np.isnan(score):
                    continue
                own, effect = first_gain * score, (1 - persistence) * score
                hindsight[agent, week] = score
            else:
                last_unit, last_variance = unit, variance
                own, unit = persistence * own, persistence * unit + 1
                variance = persistence**2 * variance + 1 - noise
                if not np.isnan(score):
                    precision = 1 / (variance + noise)
                    information += precision * unit**2
                    learned = precision * unit * (score - own - effect * unit) / information
                    effect += learned
                    news = precision * (score - own - effect * unit)
                    hindsight[agent, week] = learned * last_unit + persistence * last_variance * news
                    kept = noise * precision
                    own, unit, variance = score + kept * (own - score), kept * unit, kept * variance
            expected[agent, week] = own + effect * unit
    return expected, hindsight
