// The benchmarks' own kernels, with the same arithmetic, but 32-bit indices and no bounds checks.

constexpr int TILE = 16;

extern "C" __global__ void tiled_product(const float* __restrict__ a, const float* __restrict__ b,
                                         float* __restrict__ c, int n) {
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    const int x = threadIdx.x, y = threadIdx.y;
    const int column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
    float sum = 0;
    for (int first = 0; first < n; first += TILE) {
        a_tile[y][x] = a[row * n + first + x];
        b_tile[y][x] = b[(first + y) * n + column];
        __syncthreads();
        for (int k = 0; k < TILE; ++k) sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

// The side includes the border.
extern "C" __global__ void diffuse(const float* __restrict__ old, float* __restrict__ next, float rate, int side) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x + 1, y = blockIdx.y * blockDim.y + threadIdx.y + 1;
    if (x >= side - 1 || y >= side - 1) return;
    const int i = y * side + x;
    const float around = old[i - side] + old[i + side] + old[i - 1] + old[i + 1];
    next[i] = old[i] + rate * (around - 4.0f * old[i]);
}

extern "C" __global__ void accelerate(const float* __restrict__ x, const float* __restrict__ y,
                                      const float* __restrict__ z, const float* __restrict__ mass,
                                      float* __restrict__ out, float softening, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const float own_x = x[i], own_y = y[i], own_z = z[i];
    float ax = 0, ay = 0, az = 0;
    for (int j = 0; j < n; ++j) {
        const float dx = x[j] - own_x, dy = y[j] - own_y, dz = z[j] - own_z;
        const float inverse = 1.0f / sqrtf(dx * dx + dy * dy + dz * dz + softening);
        const float pull = mass[j] * inverse * inverse * inverse;
        ax += pull * dx;
        ay += pull * dy;
        az += pull * dz;
    }
    out[i] = ax;
    out[n + i] = ay;
    out[2 * n + i] = az;
}

extern "C" __global__ void spmv(const int* __restrict__ row_starts, const int* __restrict__ columns,
                                const float* __restrict__ values, const float* __restrict__ x, float* __restrict__ y,
                                int rows) {
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float sum = 0;
    for (int entry = row_starts[row], end = row_starts[row + 1]; entry < end; ++entry)
        sum += values[entry] * x[columns[entry]];
    y[row] = sum;
}
