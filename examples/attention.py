"""6. Flash attention, forward: block pointers and a running softmax.

A program keeps a tile of queries and passes over the keys. It rescales what it has summed whenever
a row's maximum grows, so the matrix of scores is never stored.
"""

import math

import numpy as np

import pykern
import pykern.language as tl


@pykern.jit
def rows_of(ptr, length, first, ROWS: tl.constexpr, DIM: tl.constexpr):
    """A pointer to some rows of this program's head. A helper is inlined where it is called."""
    head = ptr + tl.program_id(1) * length * DIM
    return tl.make_block_ptr(head, (length, DIM), (DIM, 1), (first, 0), (ROWS, DIM), (1, 0))


@pykern.jit
def attention_kernel(
    q_ptr,
    k_ptr,
    v_ptr,
    out_ptr,
    length,
    scale,
    CAUSAL: tl.constexpr,
    DIM: tl.constexpr,
    QUERIES: tl.constexpr,
    KEYS: tl.constexpr,
):
    first_query = tl.program_id(0) * QUERIES
    queries = first_query + tl.arange(0, QUERIES)
    q = tl.load(rows_of(q_ptr, length, first_query, QUERIES, DIM), boundary_check=(0,))
    k_block = rows_of(k_ptr, length, 0, KEYS, DIM)
    v_block = rows_of(v_ptr, length, 0, KEYS, DIM)

    largest = tl.full([QUERIES], float("-inf"), tl.float32)
    weight_sum = tl.zeros([QUERIES], tl.float32)
    total = tl.zeros([QUERIES, DIM], tl.float32)
    # A condition on a constexpr is settled at compile time.
    end = tl.minimum(first_query + QUERIES, length) if CAUSAL else length
    for first_key in range(0, end, KEYS):
        keys = first_key + tl.arange(0, KEYS)
        k = tl.load(k_block, boundary_check=(0,), padding_option="zero")
        v = tl.load(v_block, boundary_check=(0,), padding_option="zero")
        visible = keys[None, :] < length
        if CAUSAL:
            visible = visible & (keys[None, :] <= queries[:, None])
        scores = tl.dot(q, tl.trans(k), input_precision="ieee") * scale
        scores = tl.where(visible, scores, float("-inf"))

        new_largest = tl.maximum(largest, tl.max(scores, axis=1))
        shrink = tl.exp(largest - new_largest)
        weights = tl.exp(scores - new_largest[:, None])
        weight_sum = weight_sum * shrink + tl.sum(weights, axis=1)
        total = tl.dot(weights.to(v.dtype), v, total * shrink[:, None], input_precision="ieee")
        largest = new_largest
        k_block = tl.advance(k_block, (KEYS, 0))
        v_block = tl.advance(v_block, (KEYS, 0))

    out = (total / weight_sum[:, None]).to(out_ptr.dtype.element_ty)
    tl.store(rows_of(out_ptr, length, first_query, QUERIES, DIM), out, boundary_check=(0,))


def attention(q, k, v, out, causal=False):
    """softmax(q @ k.T / sqrt(dim)) @ v, for contiguous tensors of [heads, length, dim]."""
    heads, length, dim = q.shape
    attention_kernel[(pykern.cdiv(length, 64), heads)](
        q, k, v, out, length, 1 / math.sqrt(dim), causal, dim, QUERIES=64, KEYS=32
    )
    return out


def main():
    q, k, v = np.random.default_rng(0).normal(size=(3, 2, 100, 32)).astype(np.float32)
    out = attention(*map(pykern.asarray, (q, k, v)), pykern.empty(q.shape), causal=True)
    weights = np.tril(np.exp(q.astype(np.float64) @ k.mT / math.sqrt(32)))
    np.testing.assert_allclose(out.numpy(), weights / weights.sum(2, keepdims=True) @ v, atol=1e-5)
    print("attention matches NumPy")


if __name__ == "__main__":
    main()
