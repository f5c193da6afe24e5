// Powers, as exp(y log x). Infinities and NaN flow through that formula just as powr() defines
// them, and the other functions mend the cases in which they differ.

HELPER T exp_of(Pair x) { return scaled_exp(x, (T)1, 0); }

BUILTIN T __strict_powr(T x, T y) { return exp_of(multiply(precise_log(x), y)); }
BUILTIN T powr(T x, T y) { return RELAXED ? native_powr((float)x, (float)y) : __strict_powr(x, y); }

// pow(x, y), given `result` as powr(|x|, y).
HELPER T signed_power(T x, T y, T result) {
    if (RARELY((AS(I, x) < 0) | (result != result))) {
        bool whole = trunc(y) == y, odd = whole & (trunc(y * 0.5f) != y * 0.5f);
        result = (y == 0) | (x == 1) | ((x == -1) & whole) ? 1 : result;
        result = odd ? copysign(result, x) : result;
        result = (x < 0) & (x > -INF) & !whole ? NOT_A_NUMBER : result;
    }
    // Kernels often square this way, and then all the above folds away.
    return y == 2 ? x * x : result;
}

BUILTIN T __strict_pow(T x, T y) { return signed_power(x, y, __strict_powr(fabs(x), y)); }
BUILTIN T pow(T x, T y) { return signed_power(x, y, powr(fabs(x), y)); }

BUILTIN T pown(T x, int n) {
    // A float cannot hold every int, but it can hold both of these parts.
    Pair y = exact_sum((T)(n & ~0xff), (T)(n & 0xff));
    T result = exp_of(multiply(precise_log(fabs(x)), y));
    result = n & 1 ? copysign(result, x) : result;
    return n == 2 ? x * x : n == 0 ? 1 : result;
}

BUILTIN T rootn(T x, int n) {
    T inverse = 1 / (T)n;
    Pair y = {inverse, residual(-inverse, (T)n, (T)1) * inverse};
    T result = exp_of(multiply(precise_log(fabs(x)), y));
    return n & 1 ? copysign(result, x) : (n == 0) | (x < 0) ? NOT_A_NUMBER : result;
}

VECTORIZE_2(T, powr, T, T)
VECTORIZE_2(T, pow, T, T)
VECTORIZE_2(T, pown, T, int)
VECTORIZE_2(T, rootn, T, int)
