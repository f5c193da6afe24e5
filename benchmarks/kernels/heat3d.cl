#define AT(x, y, z) in[((z) * ny + (y)) * nx + (x)]

kernel void heat3d(global const float *in, global float *out, int nx, int ny, int nz, float rate) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x < nx && y < ny && z < nz) {
        float centre = AT(x, y, z);
        float around = AT(max(x - 1, 0), y, z) + AT(min(x + 1, nx - 1), y, z) +
                       AT(x, max(y - 1, 0), z) + AT(x, min(y + 1, ny - 1), z) +
                       AT(x, y, max(z - 1, 0)) + AT(x, y, min(z + 1, nz - 1));
        out[(z * ny + y) * nx + x] = centre + rate * (around - 6.0f * centre);
    }
}
