#define GROUP 16
#define RADIUS 3
#define TAPS (2 * RADIUS + 1)
#define TILE (GROUP + 2 * RADIUS)

kernel void convolve_tiled(global const float *in, constant float *weights, global float *out,
                           int width, int height) {
    local float tile[TILE][TILE];
    int lx = get_local_id(0), ly = get_local_id(1);
    int left = get_group_id(0) * GROUP - RADIUS, top = get_group_id(1) * GROUP - RADIUS;
    for (int j = ly; j < TILE; j += GROUP)
        for (int i = lx; i < TILE; i += GROUP)
            tile[j][i] = in[clamp(top + j, 0, height - 1) * width + clamp(left + i, 0, width - 1)];
    barrier(CLK_LOCAL_MEM_FENCE);

    float sum = 0.0f;
    for (int j = 0; j < TAPS; j++)
        for (int i = 0; i < TAPS; i++)
            sum += weights[j * TAPS + i] * tile[ly + j][lx + i];
    int x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height)
        out[y * width + x] = sum;
}
