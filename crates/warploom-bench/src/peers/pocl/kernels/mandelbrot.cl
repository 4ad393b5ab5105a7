kernel void mandelbrot(global uint *RESTRICT counts, float left, float top, float step, uint limit,
                       int n) {
    index_t x = get_global_id(0), y = get_global_id(1);
    if (IN_RANGE(x < n && y < n)) {
        float c_re = left + (int)x * step, c_im = top + (int)y * step;
        float re = 0.0f, im = 0.0f;
        uint count = 0;
        UNROLL_BY_4
        while (count < limit && re * re + im * im <= 4.0f) {
            float next_re = re * re - im * im + c_re;
            im = 2.0f * re * im + c_im;
            re = next_re;
            count++;
        }
        counts[y * n + x] = count;
    }
}
