// Modules, their functions, and launches of those.
#pragma once

#include <atomic>

#include "contexts.h"

namespace emulator {

struct Module;

struct Function {
    std::shared_ptr<Module> module;
    SharedContext context;
    const Kernel* kernel;
    unsigned static_shared_bytes;
    std::atomic<unsigned> max_dynamic_shared_bytes;
};

std::shared_ptr<Function> find_function(Handle function);

// The same, or the function that a library's kernel is in the context.
std::shared_ptr<Function> find_function(Handle function_or_kernel, const SharedContext& context);

bool is_library_kernel(Handle handle);

// A library's kernel is loaded on a device when it is first used there. This says whether it has been.
bool is_loaded(Handle kernel, int device);

// Runs a function's code. It fails if the module is unloaded before that ends.
void while_loaded(const Function& function, const Work& work);

// A checked launch, with a copy of its arguments.
class Launch {
public:
    // It runs on the context's multiprocessors.
    Launch(const KernelParameters& parameters, std::shared_ptr<Function> function, SharedContext context);

    Concurrency concurrency() const { return blocks; }

    // Refuses to make more blocks cooperate than the context can hold.
    void set_concurrency(Concurrency concurrency);

    // `conditions` are those of the graph that it is in.
    void run(Conditions* conditions) const;

private:
    unsigned occupancy() const;
    void require_access_to_arguments() const;

    std::shared_ptr<Function> function;
    SharedContext context;
    Grid grid;
    Concurrency blocks = Concurrency::Independent;
    std::vector<std::vector<char>> arguments;
};

}  // namespace emulator
