// Two small kernels for trying wavelens. They need no ROCm headers; README.md beside this file has the build command.

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __constant__ __attribute__((constant))

__device__ static unsigned thread() {
    return __builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x();
}

__global__ void saxpy(float a, const float *x, float *y, unsigned count) {
    unsigned i = thread();
    if (i < count)
        y[i] += a * x[i];
}

__constant__ const float coefficients[8] = {1.0f, 0.5f, 0.25f, 0.125f, 3.0f, 5.0f, 7.0f, 11.0f};

__device__ __attribute__((noinline)) float polynomial(float x, int degree) {
    float sum = 0;
#pragma nounroll
    for (int k = 0; k <= degree; k++)
        sum = sum * x + coefficients[k];
    return sum;
}

template <int Degree, typename T> __global__ void apply(T *values) {
    values[thread()] = polynomial(values[thread()], Degree);
}

template __global__ void apply<7, float>(float *);
