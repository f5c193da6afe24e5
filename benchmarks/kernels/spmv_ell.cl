kernel void spmv_ell(int rows, int width, global const int *columns, global const float *values,
                     global const float *x, global float *y) {
    int row = get_global_id(0);
    if (row >= rows)
        return;
    float sum = 0.0f;
    for (int i = 0; i < width; i++) {
        int column = columns[i * rows + row];
        if (column >= 0)
            sum += values[i * rows + row] * x[column];
    }
    y[row] = sum;
}
