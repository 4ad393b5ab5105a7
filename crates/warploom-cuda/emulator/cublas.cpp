// A stand-in for libcublas, with one routine. It queues its work on the handle's stream.

#include <algorithm>

#include "driver/memory.h"
#include "driver/streams.h"

using namespace emulator;

namespace {

enum class Status { Success = 0, NotInitialised = 1, InvalidValue = 7, ExecutionFailed = 13 };

struct Library {
    Handle stream = DEFAULT_STREAM;
};

// A column-major matrix, as a routine sees it after its operation.
struct Matrix {
    double* elements;
    int stride, rows, columns;
    bool is_transposed;

    int stored_rows() const { return is_transposed ? columns : rows; }
    bool is_valid() const { return rows >= 0 && columns >= 0 && stride >= std::max(1, stored_rows()); }
    double& at(size_t row, size_t column) const {
        return elements[is_transposed ? row * stride + column : column * stride + row];
    }

    void require_on_device() const {
        if (rows && columns) require_mapped((char*)elements, (&at(rows - 1, columns - 1) + 1 - elements) * sizeof(double));
    }
};

void multiply(double alpha, Matrix a, Matrix b, double beta, Matrix c) {
    for (const Matrix& matrix : {a, b, c}) matrix.require_on_device();
    for (int column = 0; column < c.columns; ++column)
        for (int row = 0; row < c.rows; ++row) {
            double sum = 0;
            for (int i = 0; i < a.columns; ++i) sum += a.at(row, i) * b.at(i, column);
            // With a beta of 0, the old elements need not be numbers.
            c.at(row, column) = alpha * sum + (beta == 0 ? 0 : beta * c.at(row, column));
        }
}

}  // namespace

extern "C" {

Status cublasCreate_v2(Library** library) {
    return in_context([&] { *library = new Library; }) ? Status::NotInitialised : Status::Success;
}

// As in cuBLAS, this waits for the device.
Status cublasDestroy_v2(Library* library) {
    if (!library) return Status::NotInitialised;
    in_context(synchronize_current_device);
    delete library;
    return Status::Success;
}

Status cublasSetStream_v2(Library* library, Handle stream) {
    if (!library) return Status::NotInitialised;
    library->stream = stream;
    return Status::Success;
}

Status cublasDgemm_v2(Library* library, unsigned operation_a, unsigned operation_b, int m, int n, int k,
                      const double* alpha, double* a, int stride_a, double* b, int stride_b, const double* beta,
                      double* c, int stride_c) {
    if (!library) return Status::NotInitialised;
    const Matrix left{a, stride_a, m, k, operation_a != 0}, right{b, stride_b, k, n, operation_b != 0};
    const Matrix product{c, stride_c, m, n, false};
    if (operation_a > 2 || operation_b > 2 || !alpha || !beta) return Status::InvalidValue;
    if (!left.is_valid() || !right.is_valid() || !product.is_valid()) return Status::InvalidValue;
    const Work work = [=, alpha = *alpha, beta = *beta] { multiply(alpha, left, right, beta, product); };
    return in_context([&] { enqueue(library->stream, work); }) ? Status::ExecutionFailed : Status::Success;
}

}  // extern "C"
