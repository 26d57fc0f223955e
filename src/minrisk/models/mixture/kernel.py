"""`Gaussians.sums` for complete rows, compiled: the E-step fused with its statistics.

A block of rows is transposed, so that each operation covers eight rows, and stays in the cache
from its densities to its sums. Below, x[j * _PITCH + i] is column j of the block's row i.
"""

import os
from functools import reduce
from typing import Any

import numba
import numpy as np

from minrisk.arrays import Floats
from minrisk.models.mixture.gaussians import Gaussians, Sums
from minrisk.models.mixture.lanes import (
    WIDTH,
    add,
    address,
    div,
    exp,
    fma,
    ln,
    load,
    maximum,
    mul,
    splat,
    spread,
    store,
    strided,
    sub,
    total,
)
from minrisk.passes import cores, thread_pool

THREADS = int(os.environ.get("NUMBA_NUM_THREADS") or cores())

_BLOCK = 256  # rows
_PITCH = _BLOCK + WIDTH  # not a power of two, or the columns would evict each other from the cache
_SHARE = 15_000_000  # products in a thread's task: about a millisecond
_MOST_TASKS = 32

_OPTIONS: dict[str, Any] = {"error_model": "numpy"}
_njit: Any = numba.njit
_inner = _njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)


def sums(g: Gaussians, X: Floats, weights: Floats) -> Sums:
    """The tasks, and the order in which they are added up, do not depend on the threads."""
    (s, k, d), X, weights = g.means.shape, np.ascontiguousarray(X), np.ascontiguousarray(weights)
    padded = -(-d // 4) * 4
    means, W = np.zeros((s, k, padded)), np.zeros((s, k, 1 if g.diagonal else padded, padded))
    means[..., :d] = g.means
    W[..., :d, :d] = g.whitening[:, :, None] if g.diagonal else g.whitening
    peaks = np.ascontiguousarray(g.log_peaks)
    work = len(X) * s * k * (40 + d * (4 if g.diagonal else d))
    tasks = min(2 * (work // (2 * _SHARE)), _MOST_TASKS) or 1
    size = _BLOCK * (len(X) // (tasks * _BLOCK) + 1)

    def task(start: int) -> tuple[Floats, ...]:
        out = np.zeros(s), np.zeros((s, k)), np.zeros(means.shape), np.zeros(W.shape)
        rows, buffer = slice(start, start + size), np.zeros((padded + k + 5) * _PITCH)
        aligned = buffer[-(buffer.ctypes.data // 8) % WIDTH :]
        _gather(X[rows], weights[rows], peaks, means, W, aligned, *out)
        return out

    if tasks == 1:
        found = task(0)
    else:
        with thread_pool(THREADS) as pool:
            parts = pool.map(task, range(0, len(X), size))
            found = reduce(lambda a, b: tuple(map(np.add, a, b)), parts)
    log_likelihood, count, first, second = found
    second = second[..., :d, :d]
    second = second[:, :, 0] if g.diagonal else np.tril(second) + np.tril(second, -1).mT
    return log_likelihood, count, first[..., :d], second


def _outer(function: Any) -> Any:
    try:
        return _njit(function, nogil=True, cache=True, **_OPTIONS)
    except RuntimeError:  # no folder for the cache can be written
        return _njit(function, nogil=True, **_OPTIONS)


@_outer
def _gather(
    X: Floats,
    weights: Floats,
    peaks: Floats,
    means: Floats,
    W: Floats,
    buffer: Floats,
    log_likelihood: Floats,
    count: Floats,
    first: Floats,
    second: Floats,
) -> None:
    (rows, d), (s, k, padded) = X.shape, means.shape
    X, weights, means, W = _bare(X), _bare(weights), _bare(means), _bare(W)
    buffer, first, second = _bare(buffer), _bare(first), _bare(second)
    # The buffer, cut on cache lines: the rows, memberships, weights and scratch.
    x, p = buffer, buffer[padded * _PITCH :]
    w, scale, scratch = p[k * _PITCH :], p[(k + 1) * _PITCH :], p[(k + 2) * _PITCH :]
    for start in range(0, rows, _BLOCK):
        n = min(_BLOCK, rows - start)
        block, given = X[start:], weights[start:]
        for i in range(0, n - WIDTH + 1, WIDTH):
            for j in range(d):
                store(x, j * _PITCH + i, strided(block, i * d + j, d))
        for i in range(n - n % WIDTH, n):
            for j in range(d):
                x[j * _PITCH + i] = block[i, j]
        for i in range(n):
            w[i] = given[i]
        for i in range(n, _BLOCK):
            w[i] = 0.0
        for m in range(s):
            for c in range(k):
                _log_joint(x, n, d, peaks[m, c], means[m, c], W[m, c], p[c * _PITCH :])
            log_likelihood[m] += _memberships(p, n, k, w, scale, scratch)
            for c in range(k):
                r = p[c * _PITCH :]
                count[m, c] += _moments(
                    x, n, d, r, scale, means[m, c], scratch, first[m, c], second[m, c]
                )


@_inner
def _bare(a: Floats) -> Floats:
    """A view of a contiguous array that its caller keeps alive, so slices count no references."""
    return numba.carray(address(a), a.shape)


@_inner
def _log_joint(x: Floats, n: int, d: int, peak: float, mean: Floats, W: Floats, p: Floats) -> None:
    """p = peak - ½ |W (x - mean)|², four rows of the triangle W at a time."""
    zero, side = splat(0.0), len(mean)
    if len(W) == 1:
        for i in range(0, n, WIDTH):
            squares = zero
            for j in range(d):
                y = mul(spread(W, j), sub(load(x, j * _PITCH + i), spread(mean, j)))
                squares = fma(y, y, squares)
            store(p, i, fma(squares, splat(-0.5), splat(peak)))
        return
    if d <= 2:  # the loops below would cost more than their work
        m0, m1 = spread(mean, 0), spread(mean, 1)
        w00, w10, w11 = spread(W, 0), spread(W, side), spread(W, side + 1)
        for i in range(0, n, WIDTH):
            e = sub(load(x, i), m0)
            y0, y1 = mul(w00, e), fma(w11, sub(load(x, _PITCH + i), m1), mul(w10, e))
            store(p, i, fma(fma(y0, y0, mul(y1, y1)), splat(-0.5), splat(peak)))
        return
    for i in range(0, n, WIDTH):
        squares = zero
        for a in range(0, d, 4):
            w0 = a * side + a  # the corner on the diagonal, without its zeros
            w1, w2, w3 = w0 + side, w0 + 2 * side, w0 + 3 * side
            e = sub(load(x, a * _PITCH + i), spread(mean, a))
            y0, y1 = mul(spread(W, w0), e), mul(spread(W, w1), e)
            y2, y3 = mul(spread(W, w2), e), mul(spread(W, w3), e)
            e = sub(load(x, (a + 1) * _PITCH + i), spread(mean, a + 1))
            y1, y2 = fma(spread(W, w1 + 1), e, y1), fma(spread(W, w2 + 1), e, y2)
            y3 = fma(spread(W, w3 + 1), e, y3)
            e = sub(load(x, (a + 2) * _PITCH + i), spread(mean, a + 2))
            y2, y3 = fma(spread(W, w2 + 2), e, y2), fma(spread(W, w3 + 2), e, y3)
            e = sub(load(x, (a + 3) * _PITCH + i), spread(mean, a + 3))
            y3 = fma(spread(W, w3 + 3), e, y3)
            for j in range(a):
                e = sub(load(x, j * _PITCH + i), spread(mean, j))
                y0 = fma(spread(W, a * side + j), e, y0)
                y1 = fma(spread(W, (a + 1) * side + j), e, y1)
                y2 = fma(spread(W, (a + 2) * side + j), e, y2)
                y3 = fma(spread(W, (a + 3) * side + j), e, y3)
            squares = fma(y3, y3, fma(y2, y2, fma(y1, y1, fma(y0, y0, squares))))
        store(p, i, fma(squares, splat(-0.5), splat(peak)))


@_inner
def _memberships(p: Floats, n: int, k: int, w: Floats, scale: Floats, tops: Floats) -> float:
    """Make p * scale each row's weight times its membership. Return Σ w log p(x)."""
    for i in range(0, n, WIDTH):
        top = load(p, i)
        for c in range(1, k):
            top = maximum(top, load(p, c * _PITCH + i))
        store(tops, i, top)
        store(scale, i, splat(0.0))
    for c in range(k):
        for i in range(0, n, WIDTH):
            share = exp(sub(load(p, c * _PITCH + i), load(tops, i)))
            store(p, c * _PITCH + i, share)
            store(scale, i, add(load(scale, i), share))
    logs = splat(0.0)
    for i in range(0, n, WIDTH):
        logs = fma(load(w, i), add(load(tops, i), ln(load(scale, i))), logs)
        store(scale, i, div(load(w, i), load(scale, i)))
    return total(logs)


@_inner
def _moments(
    x: Floats,
    n: int,
    d: int,
    p: Floats,
    scale: Floats,
    mean: Floats,
    re: Floats,
    first: Floats,
    second: Floats,
) -> float:
    """Add Σ r e and the lower triangle of Σ r e eᵀ, in tiles of two by two. Return Σ r."""
    zero, count = splat(0.0), splat(0.0)
    for i in range(0, n, WIDTH):
        r = mul(load(p, i), load(scale, i))
        store(p, i, r)
        count = add(count, r)
    for a in range(0, d, 2):
        f0 = f1 = s00 = s10 = s11 = zero
        m0, m1 = spread(mean, a), spread(mean, a + 1)
        for i in range(0, n, WIDTH):
            e0, e1 = sub(load(x, a * _PITCH + i), m0), sub(load(x, (a + 1) * _PITCH + i), m1)
            r = load(p, i)
            r0, r1 = mul(r, e0), mul(r, e1)
            f0, f1 = add(f0, r0), add(f1, r1)
            s00, s10, s11 = fma(r0, e0, s00), fma(r1, e0, s10), fma(r1, e1, s11)
            if len(second) > 1 and d > 2:
                store(re, i, r0)
                store(re, _PITCH + i, r1)
        t0, t1 = total(f0), total(f1)
        first[a] += t0
        first[a + 1] += t1
        if len(second) == 1:
            second[0, a] += total(s00)
            second[0, a + 1] += total(s11)
            continue
        second[a, a] += total(s00)
        second[a + 1, a] += total(s10)
        second[a + 1, a + 1] += total(s11)
        for b in range(0, a, 2):  # Σ r e[a] e[b] = Σ r e[a] x[b] - mean[b] Σ r e[a]
            s00 = s01 = s10 = s11 = zero
            for i in range(0, n, WIDTH):
                r0, r1 = load(re, i), load(re, _PITCH + i)
                x0, x1 = load(x, b * _PITCH + i), load(x, (b + 1) * _PITCH + i)
                s00, s01 = fma(r0, x0, s00), fma(r0, x1, s01)
                s10, s11 = fma(r1, x0, s10), fma(r1, x1, s11)
            second[a, b] += total(s00) - t0 * mean[b]
            second[a, b + 1] += total(s01) - t0 * mean[b + 1]
            second[a + 1, b] += total(s10) - t1 * mean[b]
            second[a + 1, b + 1] += total(s11) - t1 * mean[b + 1]
    return total(count)
