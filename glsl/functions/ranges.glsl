// Makes every device store the same half float. Some drivers truncate, a bias that grows with every
// layer. Some flush subnormals, and some turn an overflow into a plausible 65,504: here it is a NaN.
// `one` and `nan` are uniforms, so that the compiler cannot reason them away.
vec4 nearest_half(vec4 x, float one, float nan) {
    const float smallest = 6.103515625e-5, largest = 65504.0;
    vec4 large = clamp(x * 8192.0, -1.0e9, 1.0e9);
    vec4 rounded = (x + large) * one - large;
    vec4 size = abs(rounded);
    bvec4 overflows = both(greaterThan(size, vec4(largest)), lessThan(size, vec4(3.4e38)));
    return choose(overflows, vec4(nan), rounded * step(smallest, size));
}
