#pragma OPENCL EXTENSION cl_khr_fp64 : enable

kernel void potential(global const double4 *charges, global double *out, int count, double spacing,
                      int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    double sum = 0.0;
    for (int j = 0; j < count; j++) {
        double4 charge = charges[j];
        double dx = i * spacing - charge.x;
        double r = sqrt(dx * dx + charge.y * charge.y + charge.z * charge.z);
        sum += charge.w * exp(-r) / r;
    }
    out[i] = sum;
}
