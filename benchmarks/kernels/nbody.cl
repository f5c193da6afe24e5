// A body is its position, with its mass in w.
kernel void nbody(global const float4 *bodies, global float4 *accelerations, float softening,
                  int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float4 self = bodies[i], sum = 0.0f;
    for (int j = 0; j < n; j++) {
        float4 other = bodies[j];
        float4 d = other - self;
        d.w = 0.0f;
        float inverse = rsqrt(d.x * d.x + d.y * d.y + d.z * d.z + softening);
        sum += d * (other.w * inverse * inverse * inverse);
    }
    accelerations[i] = sum;
}
