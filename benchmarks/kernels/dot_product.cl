#define GROUP 128

float group_sum(float value, local float *scratch) {
    int id = get_local_id(0);
    scratch[id] = value;
    for (int stride = GROUP / 2; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < stride)
            scratch[id] += scratch[id + stride];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return scratch[0];
}

__attribute__((reqd_work_group_size(GROUP, 1, 1))) kernel void
dot_partial(global const float *a, global const float *b, global float *partial, int n) {
    local float scratch[GROUP];
    float sum = 0.0f;
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        sum += a[i] * b[i];
    sum = group_sum(sum, scratch);
    if (get_local_id(0) == 0)
        partial[get_group_id(0)] = sum;
}

__attribute__((reqd_work_group_size(GROUP, 1, 1))) kernel void
dot_final(global const float *partial, global float *out, int n) {
    local float scratch[GROUP];
    float sum = 0.0f;
    for (int i = get_local_id(0); i < n; i += GROUP)
        sum += partial[i];
    sum = group_sum(sum, scratch);
    if (get_local_id(0) == 0)
        *out = sum;
}
