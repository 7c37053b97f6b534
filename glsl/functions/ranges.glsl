// Rounds to a half float's 11 bits. Some drivers store by truncating, a bias that grows with
// every layer. `one` is a uniform, so that the compiler cannot cancel the two terms.
vec4 nearest_half(vec4 x, float one) {
    vec4 large = clamp(x * 8192.0, -1.0e9, 1.0e9);
    return (x + large) * one - large;
}

// A compiler turns "not less than" into "at least", which a NaN is not.
bool any_not_finite(vec4 x) {
    return any(notEqual(x, x)) || any(greaterThan(abs(x), vec4(3.0e38)));
}

// Whether `sum` is what rounding left of terms up to `size`, in most lanes. In one it may be chance.
bool has_cancelled(vec4 sum, vec4 size) {
    vec4 lost = vec4(lessThan(abs(sum) * 256.0, size)), used = vec4(greaterThan(size, vec4(0.0)));
    return dot(lost - 0.7 * used, vec4(1.0)) > 0.0;
}
