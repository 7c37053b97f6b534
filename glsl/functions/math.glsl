vec4 exp_of(vec4 x) { return keep_nan(x, exp(x)); }

vec4 log_of(vec4 x) { return keep_nan(x, log(x)); }

// Near zero, exp(x) - 1 cancels, so a series takes over.
vec4 expm1_of(vec4 x) {
    vec4 tail = 1.0 / 6.0 + x * (1.0 / 24.0 + x * (1.0 / 120.0 + x * (1.0 / 720.0)));
    return choose(lessThan(abs(x), vec4(0.25)), x + x * x * (0.5 + x * tail), exp_of(x) - 1.0);
}

// exp() gets no positive argument, so it cannot overflow.
vec4 sigmoid_of(vec4 x) {
    vec4 e = exp(-abs(x));
    return keep_nan(x, choose(lessThan(x, vec4(0.0)), e, vec4(1.0)) / (1.0 + e));
}

vec4 tanh_of(vec4 x) {
    vec4 e = expm1_of(-2.0 * abs(x));
    return choose(lessThan(x, vec4(0.0)), e, -e) / (2.0 + e);
}

vec4 softplus_of(vec4 x) {
    vec4 e = exp(-abs(x));
    vec4 series = e * (1.0 - e * (0.5 - e * (1.0 / 3.0 - e * 0.25)));
    return relu_of(x) + choose(lessThan(e, vec4(0.03)), series, log(1.0 + e));
}

// Taylor's series near zero; elsewhere Abramowitz and Stegun's formula 7.1.26.
vec4 erf_of(vec4 x) {
    vec4 s = x * x;
    vec4 near = x * (1.1283792 + s * (-0.3761264 + s * (0.1128379 - s * 0.0268662)));
    vec4 t = 1.0 / (1.0 + 0.3275911 * abs(x));
    vec4 p = 1.4214137 + t * (-1.453152 + t * 1.0614054);
    vec4 far = 1.0 - t * (0.2548296 + t * (-0.2844967 + t * p)) * exp(-s);
    far = choose(lessThan(x, vec4(0.0)), -far, far);
    return keep_nan(x, choose(lessThan(s, vec4(0.0625)), near, far));
}

// pow() is undefined for a negative base, and for zero to a power that is not positive.
float pow_of(float x, float y) {
    float size = exp2(y * log2(abs(x)));
    if (abs(x) == 1.0) size = 1.0;
    if (x != x || y != y) size = x + y;
    if (x < 0.0 && fract(y * 0.5) == 0.5) size = -size;
    if (x < 0.0 && x > -3.4e38 && fract(y) > 0.0) size = sqrt(x);
    return y == 0.0 || x == 1.0 ? 1.0 : size;
}
vec4 pow_of(vec4 x, vec4 y) {
    return vec4(pow_of(x.x, y.x), pow_of(x.y, y.y), pow_of(x.z, y.z), pow_of(x.w, y.w));
}

// Halves go to the even neighbour.
vec4 round_of(vec4 x) {
    vec4 below = floor(x);
    vec4 up = vec4(greaterThan(x - below, vec4(0.5)));
    return below + choose(equal(x - below, vec4(0.5)), 2.0 * fract(below * 0.5), up);
}
