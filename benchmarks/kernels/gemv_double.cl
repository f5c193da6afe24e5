#pragma OPENCL EXTENSION cl_khr_fp64 : enable

kernel void gemv(int rows, int columns, global const double *matrix, global const double *x,
                 global double *y) {
    int row = get_global_id(0);
    if (row < rows) {
        global const double *entries = matrix + (size_t)row * columns;
        double sum = 0.0;
        for (int i = 0; i < columns; i++)
            sum += entries[i] * x[i];
        y[row] = sum;
    }
}
