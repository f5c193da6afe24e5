// The matrices are padded: m and n to multiples of TILE, and k to one of DEPTH.
#define GROUP 8
#define BLOCK 4
#define TILE (GROUP * BLOCK)
#define DEPTH 16

__attribute__((reqd_work_group_size(GROUP, GROUP, 1))) kernel void
gemm_blocked(int m, int n, int k, global const float *restrict a, global const float *restrict b,
             global float *restrict c) {
    local float tile_a[TILE][DEPTH], tile_b[DEPTH][TILE];
    int x = get_local_id(0), y = get_local_id(1);
    int left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    float sums[BLOCK][BLOCK] = {{0.0f}};

    for (int start = 0; start < k; start += DEPTH) {
        for (int i = y * GROUP + x; i < TILE * DEPTH; i += GROUP * GROUP) {
            tile_a[i / DEPTH][i % DEPTH] = a[(top + i / DEPTH) * k + start + i % DEPTH];
            tile_b[i / TILE][i % TILE] = b[(start + i / TILE) * n + left + i % TILE];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int step = 0; step < DEPTH; step++) {
            float from_b[BLOCK];
#pragma unroll
            for (int i = 0; i < BLOCK; i++)
                from_b[i] = tile_b[step][x + i * GROUP];
#pragma unroll
            for (int j = 0; j < BLOCK; j++) {
                float from_a = tile_a[y + j * GROUP][step];
#pragma unroll
                for (int i = 0; i < BLOCK; i++)
                    sums[j][i] += from_a * from_b[i];
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    for (int j = 0; j < BLOCK; j++)
        for (int i = 0; i < BLOCK; i++)
            c[(top + y + j * GROUP) * n + left + x + i * GROUP] = sums[j][i];
}
