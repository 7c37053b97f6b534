// Rounds to a half float's 11 bits. Some drivers store by truncating, a bias that grows with
// every layer. `one` is a uniform, so that the compiler cannot cancel the two terms.
vec4 nearest_half(vec4 x, float one) {
    vec4 large = clamp(x * 8192.0, -1.0e9, 1.0e9);
    return (x + large) * one - large;
}
