"""Kalman filters for a true score that evolves every week and is seen, with noise, in some.

    true(t) = persistence·true(t−1) + agent effect + coefficients·inputs(t) + shock,   variance 1 − noise
    score(t) = true(t) + error,                                                        variance noise

The expected true score is linear in the unknown agent effect and coefficients, so the filters carry one
part for each: `own` from the agent's scores, `unit` for its effect, and `pushed` for the inputs.
"""

import numpy as np

from chirplab.core.kernels import Array, kernel

MEMORY = 0.5  # weekly decay inside the instruments; it affects their strength, never their validity
HIGHEST_FORECAST_PERSISTENCE = 0.98  # at 1 an agent has no usual score to return to


@kernel
def _at_first_score(persistence: float, noise: float) -> tuple[float, float]:
    """The gain and `unit` after an agent's first score, when its true score is stationary."""
    scale = 1 - noise * min(persistence**2, 1.0)
    return (1 - noise) / scale, noise * (1 + persistence) / scale


@kernel
def forward_deviations(
    scores: Array, inputs: Array, hindsight: Array, is_change: Array, persistence: float, noise: float
) -> Array:
    """Forecast errors, less the agent effect as fitted to that agent's later changes only.

    Returns one row for each change but an agent's last. Column 0 is the score's part and the others are the
    inputs', so the residual is `row[0] − coefficients·row[1:]`. With no gaps and no noise these are the
    forward orthogonal deviations of score(t) − persistence·score(t−1) and of the inputs. `hindsight` holds,
    in each week, a correction to the previous week's first input.
    """
    n_inputs, n_agents, n_weeks = inputs.shape
    rows = np.empty((np.count_nonzero(is_change), 1 + n_inputs))
    units, pushed, later = np.empty(n_weeks), np.empty(n_inputs), np.empty(1 + n_inputs)
    first_gain, first_unit = _at_first_score(persistence, noise)
    size = 0
    for agent in range(n_agents):
        first_row, own, unit, variance = size, np.nan, first_unit, noise * first_gain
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
                rows[size, 0], units[size - first_row] = weight * (score - own), weight * unit
                for term in range(n_inputs):
                    rows[size, 1 + term] = weight * pushed[term]
                size += 1
            kept = noise * precision
            own, unit, variance = score + kept * (own - score), kept * unit, kept * variance
            for term in range(n_inputs):
                pushed[term] *= kept
        if size == first_row:
            continue

        size -= 1
        later_units = units[size - first_row] ** 2
        for column in range(1 + n_inputs):
            later[column] = units[size - first_row] * rows[size, column]
        for row in range(size - 1, first_row - 1, -1):
            unit = units[row - first_row]
            share = unit / later_units
            weight = 1 / np.sqrt(1 + unit * share)
            for column in range(1 + n_inputs):
                value = rows[row, column]
                rows[row, column] = weight * (value - share * later[column])
                later[column] += unit * value
            later_units += unit**2
    return rows[:size]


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


@kernel
def surprises(values: Array) -> tuple[Array, Array]:
    """Departures from the agent's own mean so far, which hold nothing of its usual level or its future.

    Returns the latest departure up to each week and the sum of those before that week, both fading.
    """
    latest, older = np.zeros(values.shape), np.zeros(values.shape)
    for agent in range(len(values)):
        count, mean, last, faded_sum = 0, 0.0, 0.0, 0.0
        for week in range(values.shape[1]):
            older[agent, week] = faded_sum
            last, faded_sum = MEMORY * last, MEMORY * faded_sum
            if not np.isnan(values[agent, week]):
                count += 1
                mean += (values[agent, week] - mean) / count
                last = values[agent, week] - mean
                faded_sum += last
            latest[agent, week] = last
    return latest, older


@kernel
def usable_changes(scores: Array, has_inputs: Array) -> Array:
    """Scored weeks that follow an earlier one, with the inputs known in every week since."""
    is_change = np.zeros(scores.shape, np.bool_)
    for agent in range(len(scores)):
        unbroken = False
        for week in range(scores.shape[1]):
            unbroken &= has_inputs[agent, week]
            if not np.isnan(scores[agent, week]):
                is_change[agent, week], unbroken = unbroken, True
    return is_change


@kernel
def moments_by_agent(start: Array, instruments: Array, columns: Array) -> Array:
    """Zᵢ'Xᵢ for each agent i, whose rows are `start[i]:start[i + 1]`."""
    moments = np.zeros((len(start) - 1, instruments.shape[1], columns.shape[1]))
    for agent in range(len(start) - 1):
        for instrument in range(instruments.shape[1]):
            for column in range(columns.shape[1]):
                total = 0.0
                for row in range(np.uint64(start[agent]), np.uint64(start[agent + 1])):
                    total += instruments[row, instrument] * columns[row, column]
                moments[agent, instrument, column] = total
    return moments
