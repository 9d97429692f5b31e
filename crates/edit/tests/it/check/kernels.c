// Kernels whose waits come from loads in loops, in branches and of several kinds. They have no barrier and no fence.

#define kernel __attribute__((amdgpu_kernel))
#define global __attribute__((address_space(1)))
#define local __attribute__((address_space(3), loader_uninitialized)) static
#define constant __attribute__((address_space(4)))
#define ID (int)__builtin_amdgcn_workitem_id_x()

typedef float float4 __attribute__((ext_vector_type(4)));

kernel void axpy(global float *y, global const float *x, float a, int n) {
    for (int i = ID; i < n; i += 256) y[i] += a * x[i];
}

kernel void stencil(global float *restrict out, global const float *restrict in, int width, int rows) {
    for (int row = 1; row < rows; row++) {
        global const float *at = in + row * width + ID;
        out[row * width + ID] = at[-width] * at[width] + at[-7] / at[7] - at[0];
    }
}

kernel void chase(global int *out, global const int *next, global const short *weight, int steps) {
    int node = ID, sum = 0;
    while (node >= 0 && steps--) {
        sum += weight[node] > 9 ? next[node + 1] : weight[node + 3];
        node = next[node];
    }
    out[ID] = sum;
}

kernel void tile(global float4 *out, global const float4 *in, constant float *taps, int count) {
    local float4 shared[256];
    shared[ID] = in[ID] + in[ID + 256];
    float4 sum = 0;
    for (int i = 0; i < count; i++) sum += shared[(ID + i) & 255] * taps[i] + shared[(ID * i) & 255];
    out[ID] = sum;
}

kernel void histogram(global int *bins, global int *old, global const unsigned char *data, int count) {
    for (int i = ID; i < count; i += 64) {
        int was = __atomic_fetch_add(bins + data[i], 1, __ATOMIC_RELAXED);
        if (was & 1) old[i] = was + old[i + 1];
    }
}

kernel void table(global double *out, global const double *in, global const int *order) {
    double values[40];
    for (int i = 0; i < 40; i++) values[i] = in[ID + 64 * i];
    out[ID] = values[order[ID]] * values[order[ID + 64]];
}
