"""The tail of a permutation test, without permuting.

Two variables with few values form a contingency table, whose margins no permutation changes. The statistic
is the sum over the table's cells of count * row score * column score. Skovgaard's saddlepoint approximation
gives its tail probability with a small relative error, also far out and where cells are nearly empty.

Shapes: L rows and M columns of a table, m tests.
"""

import numpy as np

from ..compiling import kernel

MIN_REFINED_Z = 1.3  # nearer to the centre, the normal approximation will do
MAX_ITERATIONS = 60
MAX_STEP = 4.0  # of a cell's log count, in one iteration
TOLERANCE = 1e-3  # of the squared deviate


@kernel("f8(f8[:, ::1], f8[::1])")
def solve_in_place(matrix: np.ndarray, vector: np.ndarray) -> float:
    """Replace `vector` by the solution of a positive definite system, and return the log determinant."""
    size = len(vector)
    log_determinant = 0.0
    for i in range(size):
        matrix[i, i] = max(matrix[i, i], 1e-12)
        log_determinant += np.log(matrix[i, i])
        for j in range(i + 1, size):
            ratio = matrix[i, j] / matrix[i, i]
            vector[j] -= ratio * vector[i]
            for k in range(j, size):
                matrix[j, k] -= ratio * matrix[i, k]
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            vector[i] -= matrix[i, j] * vector[j]
        vector[i] /= matrix[i, i]
    return log_determinant


@kernel("f8(f8[:, ::1], f8[:, ::1], f8[::1], f8[::1], f8[:, ::1])")
def tilt_table(
    rows: np.ndarray, columns: np.ndarray, tilts: np.ndarray, gradient: np.ndarray, hessian: np.ndarray
) -> float:
    """Return the cumulant generating function, and fill its gradient and its Hessian's upper triangle.

    `rows` (L, 2) and `columns` (M, 2) hold counts and scores. Each of the table's rows is a multinomial
    draw. The last of the (M,) `tilts` acts on the statistic, the others on the first M - 1 columns' totals.
    """
    last = len(columns) - 1
    total = 0.0
    for j in range(last + 1):
        total += columns[j, 0]
        gradient[j] = 0
        for k in range(last + 1):
            hessian[j, k] = 0
    shares = np.empty(last + 1)
    value = 0.0
    for i in range(len(rows)):
        count = rows[i, 0]
        score = rows[i, 1]
        largest = -1e300
        for j in range(last + 1):
            shares[j] = tilts[last] * score * columns[j, 1] + (tilts[j] if j < last else 0.0)
            largest = max(largest, shares[j])
        for j in range(last + 1):
            shares[j] = columns[j, 0] * np.exp(shares[j] - largest)
        mass = 0.0
        for j in range(last + 1):
            mass += shares[j]
        value += count * (largest + np.log(mass / total))
        for j in range(last + 1):
            shares[j] /= mass
        mean = 0.0
        for j in range(last + 1):
            mean += shares[j] * score * columns[j, 1]
        gradient[last] += count * mean
        for j in range(last + 1):
            expected = count * shares[j]
            deviation = score * columns[j, 1] - mean
            hessian[last, last] += expected * deviation * deviation
            if j < last:
                gradient[j] += expected
                hessian[j, j] += expected
                hessian[j, last] += expected * deviation
                for k in range(j, last):
                    hessian[j, k] -= expected * shares[k]
    return value


@kernel("f8(f8[:, ::1], f8[:, ::1], f8)")
def upper_deviate(rows: np.ndarray, columns: np.ndarray, statistic: float) -> float:
    """Return the normal deviate whose upper tail is that of a positive statistic. The scores are centred."""
    size = len(columns)
    last = size - 1
    tilts = np.zeros(size)
    step = np.empty(size)
    hessian = np.empty((size, size))
    max_product = 0.0
    for i in range(len(rows)):
        for j in range(size):
            max_product = max(max_product, abs(rows[i, 1] * columns[j, 1]))
    accepted_step = np.zeros(size)
    rate = -1.0  # the exponent of the tail probability, which Newton's method maximises
    slope = 0.0
    null_log_determinant = 0.0
    log_determinant = 0.0
    for iteration in range(MAX_ITERATIONS):
        tried_rate = tilts[last] * statistic - tilt_table(rows, columns, tilts, step, hessian)
        for j in range(last):
            tried_rate += tilts[j] * columns[j, 0]
        if tried_rate < rate:  # The step was too long.
            for j in range(size):
                accepted_step[j] /= 2
                tilts[j] -= accepted_step[j]
            continue
        rate = tried_rate
        slope = tilts[last]
        for j in range(size):
            step[j] = (columns[j, 0] if j < last else statistic) - step[j]
            accepted_step[j] = step[j]
        log_determinant = solve_in_place(hessian, step)
        if iteration == 0:
            null_log_determinant = log_determinant - np.log(hessian[last, last])
        gain = 0.0
        length = abs(step[last]) * max_product
        for j in range(size):
            gain += step[j] * accepted_step[j]
            length = max(length, abs(step[j]))
        if gain < TOLERANCE:
            break
        shrinkage = min(1.0, MAX_STEP * (1 + iteration) / length)
        for j in range(size):
            accepted_step[j] = shrinkage * step[j]
            tilts[j] += accepted_step[j]
    if rate <= 0 or slope <= 0:
        return 0.0
    root = np.sqrt(2 * rate)
    log_wald = np.log(slope) + (log_determinant - null_log_determinant) / 2
    return max(0.0, root + (log_wald - np.log(root)) / root)


@kernel("Tuple((i8, f8))(f8[::1], f8[::1], f8, f8[:, ::1])")
def collect_margin(
    counts: np.ndarray, scores: np.ndarray, divisor: float, margin: np.ndarray
) -> tuple[int, float]:
    """Fill `margin` with the counts over `divisor` of the distinct scores, in rising order, and those scores.

    Return their number, and the widest gap between two neighbours.
    """
    size = 0
    for level in range(len(counts)):
        if counts[level] == 0:
            continue
        place = size
        while place > 0 and margin[place - 1, 1] > scores[level] + 1e-9:
            place -= 1
        if place > 0 and margin[place - 1, 1] > scores[level] - 1e-9:
            margin[place - 1, 0] += counts[level] / divisor
            continue
        for later in range(size, place, -1):
            margin[later, 0] = margin[later - 1, 0]
            margin[later, 1] = margin[later - 1, 1]
        margin[place, 0] = counts[level] / divisor
        margin[place, 1] = scores[level]
        size += 1
    gap = 0.0
    for place in range(1, size):
        gap = max(gap, margin[place, 1] - margin[place - 1, 1])
    return size, gap


@kernel("void(f8[:, ::1], f8[:, ::1], f8[::1], f8[::1], f8[::1], f8[::1], f8[::1])")
def fill_deviates(
    counts: np.ndarray,
    scores: np.ndarray,
    other_counts: np.ndarray,
    other_scores: np.ndarray,
    statistics: np.ndarray,
    design_effects: np.ndarray,
    deviates: np.ndarray,
) -> None:
    """Fill the (m,) signed normal deviates of m variables, (m, L), against one other, (M,).

    All scores have mean 0 and variance 1. A design effect divides the table's counts (Rao and Scott).
    """
    first = np.empty((counts.shape[1], 2))
    second = np.empty((len(other_counts), 2))
    n_rows = 0.0
    for count in other_counts:
        n_rows += count
    for test in range(len(statistics)):
        divisor = design_effects[test]
        n_first, first_gap = collect_margin(counts[test], scores[test], divisor, first)
        n_second, second_gap = collect_margin(other_counts, other_scores, divisor, second)
        # The correction for continuity is half of the largest step that one swap of two rows makes.
        distance = max(0.0, abs(statistics[test]) / divisor - first_gap * second_gap / 2)
        sign = 1.0 if statistics[test] > 0 else -1.0
        deviate = distance / np.sqrt(n_rows / divisor)
        if deviate > MIN_REFINED_Z:
            for place in range(n_first):
                first[place, 1] *= sign
            if n_first < n_second:  # The cost grows with the square of the table's columns.
                deviate = upper_deviate(second[:n_second], first[:n_first], distance)
            else:
                deviate = upper_deviate(first[:n_first], second[:n_second], distance)
        deviates[test] = sign * deviate
