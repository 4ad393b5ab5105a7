// A peer's end of the pipes that `peers/process.rs` describes. It needs no CUDA.

#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

[[noreturn]] inline void fail(const char* why) {
    std::fprintf(stderr, "the peer's program: %s\n", why);
    // Destructors could wait for a GPU that has failed.
    std::_Exit(EXIT_FAILURE);
}

// The next input.
template <typename T>
std::vector<T> receive() {
    std::uint64_t bytes;
    if (std::fread(&bytes, sizeof bytes, 1, stdin) != 1) fail("an input is missing");
    if (bytes % sizeof(T) != 0) fail("an input has the wrong type");
    std::vector<T> values(bytes / sizeof(T));
    if (std::fread(values.data(), 1, bytes, stdin) != bytes) fail("an input is cut short");
    return values;
}

template <typename T>
T receive_one() {
    const std::vector<T> values = receive<T>();
    if (values.size() != 1) fail("an input is not one value");
    return values[0];
}

// Calls `work` with the number in each request, until there are no more.
template <typename Work>
void serve(Work work) {
    constexpr int READY = 6;
    for (std::uint32_t repeats;; work(repeats)) {
        std::putchar(READY);
        std::fflush(stdout);
        if (std::fread(&repeats, sizeof repeats, 1, stdin) != 1) return;
    }
}

// Adds to the result.
template <typename T>
void send(const std::vector<T>& values) {
    const bool is_sent = std::fwrite(values.data(), sizeof(T), values.size(), stdout) == values.size();
    if (!is_sent || std::fflush(stdout) != 0) fail("cannot write the result");
}
