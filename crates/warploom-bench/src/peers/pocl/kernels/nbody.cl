kernel void accelerate(global const float *RESTRICT x, global const float *RESTRICT y,
                       global const float *RESTRICT z, global const float *RESTRICT mass,
                       global float *RESTRICT acceleration, float softening, int n) {
    index_t i = get_global_id(0);
    if (IN_RANGE(i < n)) {
        float own_x = x[i], own_y = y[i], own_z = z[i];
        float ax = 0.0f, ay = 0.0f, az = 0.0f;
        UNROLL_BY_4
        for (index_t j = 0; j < n; j++) {
            float dx = x[j] - own_x, dy = y[j] - own_y, dz = z[j] - own_z;
            float inverse = 1.0f / sqrt(dx * dx + dy * dy + dz * dz + softening);
            float pull = mass[j] * inverse * inverse * inverse;
            ax += pull * dx;
            ay += pull * dy;
            az += pull * dz;
        }
        acceleration[i] = ax;
        acceleration[n + i] = ay;
        acceleration[2 * n + i] = az;
    }
}
