// A test against exactly zero is compiled to max(), which swallows NaN.
float relu_of(float x) { return x < 1.2e-38 ? 0.0 : x; }
vec4 relu_of(vec4 x) { return vec4(relu_of(x.x), relu_of(x.y), relu_of(x.z), relu_of(x.w)); }

// Unlike max(), this passes on a NaN from either side.
float max_of(float a, float b) { return a > b || a != a ? a : b; }
vec4 max_of(vec4 a, vec4 b) {
    return vec4(max_of(a.x, b.x), max_of(a.y, b.y), max_of(a.z, b.z), max_of(a.w, b.w));
}

// Unlike min(), this passes on a NaN from either side.
float min_of(float a, float b) { return a < b || a != a ? a : b; }
vec4 min_of(vec4 a, vec4 b) {
    return vec4(min_of(a.x, b.x), min_of(a.y, b.y), min_of(a.z, b.z), min_of(a.w, b.w));
}

vec4 choose(bvec4 which, vec4 a, vec4 b) {
    return vec4(which.x ? a.x : b.x, which.y ? a.y : b.y, which.z ? a.z : b.z, which.w ? a.w : b.w);
}

float lane_of(vec4 texel, float lane) {
    return lane < 1.5 ? (lane < 0.5 ? texel.x : texel.y) : (lane < 2.5 ? texel.z : texel.w);
}

// Some drivers clamp the argument of exp() or log(), and so lose a NaN.
vec4 keep_nan(vec4 x, vec4 result) { return choose(notEqual(x, x), x, result); }
