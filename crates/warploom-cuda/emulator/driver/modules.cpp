// An image is the shared library that the stand-in for NVRTC builds, or "PTX" that spells one out.

#include "modules.h"

#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <string>

#include "stalls.h"

namespace emulator {

struct Module {
    // A library has none.
    SharedContext context;
    int file;
    void* library;
    // The sizes of the `__shared__` variables, by their symbols.
    std::multimap<std::string, unsigned> shared;
    std::atomic<bool> is_unloaded{false};
    std::atomic<unsigned> running{0};
    std::mutex lock;
    std::map<std::string, Handle> entries;
};

namespace {

constexpr int ERROR_LOG = 5, ERROR_LOG_BYTES = 6, MAX_DYNAMIC_SHARED_BYTES = 8;
constexpr uint32_t FATBIN_MAGIC = 0xba55ed50;

// An entry point of a library, which is a separate function in each context. Its module's lock guards it.
struct LibraryKernel {
    std::shared_ptr<Module> module;
    const Kernel* kernel;
    std::map<SharedContext, Handle> functions;
    std::map<int, unsigned> max_dynamic_shared_bytes;
};

auto& modules = immortal<Table<Module>>();
auto& libraries = immortal<Table<Module>>();
auto& functions = immortal<Table<Function>>();
auto& library_kernels = immortal<Table<LibraryKernel>>();

template <class T> T read_at(const char* at) {
    T value;
    std::memcpy(&value, at, sizeof value);
    return value;
}

// Like the driver, this trusts an ELF header to say where its file ends.
std::string library_in(const char* image) {
    refuse_unless(image);
    if (!std::strncmp(image, ELFMAG, SELFMAG)) {
        refuse_unless(image[EI_CLASS] == ELFCLASS64, INVALID_IMAGE);
        const auto header = read_at<Elf64_Ehdr>(image);
        refuse_unless(header.e_machine != EM_CUDA, NO_BINARY_FOR_GPU);
        refuse_unless(header.e_type == ET_DYN && header.e_shentsize == sizeof(Elf64_Shdr), INVALID_IMAGE);
        return {image, header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr)};
    }
    refuse_unless(std::strncmp(image, (const char*)&FATBIN_MAGIC, sizeof FATBIN_MAGIC), NO_BINARY_FOR_GPU);
    refuse_unless(std::strstr(image, ".version"), INVALID_IMAGE);
    const char* digit = std::strstr(image, PTX_PAYLOAD);
    refuse_unless(digit, INVALID_PTX);
    std::string library;
    for (digit += std::strlen(PTX_PAYLOAD); *digit != '\n'; digit += 2) {
        refuse_unless(digit[0] && digit[1], INVALID_PTX);
        library += char((digit[0] - 'a') << 4 | (digit[1] - 'a'));
    }
    return library;
}

// Each `__shared__` variable is thread-local.
std::multimap<std::string, unsigned> shared_variables(const std::string& library) {
    const char* const file = library.data();
    const auto header = read_at<Elf64_Ehdr>(file);
    const auto section = [&](unsigned i) { return read_at<Elf64_Shdr>(file + header.e_shoff + i * sizeof(Elf64_Shdr)); };
    std::multimap<std::string, unsigned> variables;
    for (unsigned i = 0; i < header.e_shnum; ++i) {
        const Elf64_Shdr table = section(i);
        for (size_t at = 0; table.sh_type == SHT_SYMTAB && at < table.sh_size; at += sizeof(Elf64_Sym)) {
            const auto symbol = read_at<Elf64_Sym>(file + table.sh_offset + at);
            if (ELF64_ST_TYPE(symbol.st_info) == STT_TLS)
                variables.emplace(file + section(table.sh_link).sh_offset + symbol.st_name, symbol.st_size);
        }
    }
    return variables;
}

// A variable counts unless it is another kernel's, as `_ZZ3sumE1s` is the `s` of `sum`.
unsigned static_shared_bytes(const Module& module, const Kernel& kernel) {
    unsigned total = 0;
    for (const auto& [symbol, bytes] : module.shared) {
        int length = 0, start = 0;
        std::sscanf(symbol.c_str(), "_ZZ%d%n", &length, &start);
        const void* owner = dlsym(module.library, (KERNEL_PREFIX + symbol.substr(start, length)).c_str());
        if (!owner || owner == &kernel) total += bytes;
    }
    return total;
}

std::shared_ptr<Module> load_module(const char* image, SharedContext context) {
    const std::string library = library_in(image);
    const auto module = std::make_shared<Module>();
    module->context = std::move(context);
    // The file stays open with the library, as the loader tells libraries apart by their paths.
    module->file = memfd_create("kernel", MFD_CLOEXEC);
    require(write(module->file, library.data(), library.size()) == ssize_t(library.size()), "cannot store a module");
    module->library = dlopen(("/proc/self/fd/" + std::to_string(module->file)).c_str(), RTLD_NOW);
    if (!module->library) close(module->file);
    refuse_unless(module->library, INVALID_IMAGE);
    module->shared = shared_variables(library);
    return module;
}

void unload_module(Module& module) {
    module.is_unloaded = true;
    require(module.running == 0, "a module is unloaded while its kernel runs");
    dlclose(module.library);
    close(module.file);
}

// Gives the same handle each time, which `add` makes.
Handle entry_named(Module& module, const std::string& name, const std::function<Handle(const Kernel*)>& add) {
    std::lock_guard guard(module.lock);
    if (module.entries.count(name)) return module.entries[name];
    const auto* kernel = (const Kernel*)dlsym(module.library, (KERNEL_PREFIX + name).c_str());
    // A kernel that is not `extern "C"` has only a mangled name.
    refuse_unless(kernel && dlsym(module.library, name.c_str()), NOT_FOUND);
    return module.entries[name] = add(kernel);
}

Handle add_function(const std::shared_ptr<Module>& module, const SharedContext& context, const Kernel* kernel) {
    const unsigned fixed = static_shared_bytes(*module, *kernel), rest = SHARED_BYTES - std::min(fixed, SHARED_BYTES);
    return functions.add(std::shared_ptr<Function>(new Function{module, context, kernel, fixed, rest}));
}

Handle function_in(const SharedContext& context, Handle handle) {
    const auto kernel = library_kernels[handle];
    std::lock_guard guard(kernel->module->lock);
    Handle& function = kernel->functions[context];
    if (function) return function;
    function = add_function(kernel->module, context, kernel->kernel);
    const auto limit = kernel->max_dynamic_shared_bytes.find(context->device);
    if (limit != kernel->max_dynamic_shared_bytes.end()) functions[function]->max_dynamic_shared_bytes = limit->second;
    return function;
}

int function_attribute(const Function& function, int attribute) {
    switch (attribute) {
        case 0: return function.kernel->max_threads;
        case 1: return function.static_shared_bytes;
        case MAX_DYNAMIC_SHARED_BYTES: return function.max_dynamic_shared_bytes;
        default: fail("an attribute of a function that is not emulated");
    }
}

void check_attribute(const Module& module, const Kernel& kernel, int attribute, int value) {
    require(attribute == MAX_DYNAMIC_SHARED_BYTES, "only the limit on dynamic shared memory can be set");
    refuse_unless(value >= 0 && value + static_shared_bytes(module, kernel) <= OPT_IN_SHARED_BYTES);
}

void describe_parameter(const Kernel& kernel, size_t index, size_t* offset, size_t* bytes) {
    refuse_unless(index < kernel.parameter_count);
    *offset = kernel.offset_of(index);
    if (bytes) *bytes = kernel.parameters[index].bytes;
}

void write_error_log(Result result, unsigned count, const int* options, void** values) {
    const auto value_of = [&](int option) { return values + (std::find(options, options + count, option) - options); };
    void **log = value_of(ERROR_LOG), **room = value_of(ERROR_LOG_BYTES);
    if (log == values + count || room == values + count || !*room) return;
    const char* text = result == INVALID_PTX ? "error: the emulator loads only the PTX of its own NVRTC" : "";
    std::snprintf((char*)*log, unsigned(uintptr_t(*room)), "%s", text);
    *room = (void*)std::strlen((char*)*log);
}

}  // namespace

std::shared_ptr<Function> find_function(Handle function) { return functions[function]; }

std::shared_ptr<Function> find_function(Handle handle, const SharedContext& context) {
    return functions[is_library_kernel(handle) ? function_in(context, handle) : handle];
}

bool is_library_kernel(Handle handle) { return library_kernels.contains(handle); }

bool is_loaded(Handle handle, int device) {
    const auto kernel = library_kernels[handle];
    std::lock_guard guard(kernel->module->lock);
    const auto is_there = [&](const auto& entry) { return entry.first->device == device; };
    return std::any_of(kernel->functions.begin(), kernel->functions.end(), is_there);
}

void while_loaded(const Function& function, const Work& work) {
    ++function.module->running;
    require(!function.module->is_unloaded, "a kernel runs after its module was unloaded");
    work();
    --function.module->running;
}

extern "C" {

Result cuModuleLoadData(Handle* module, const char* image) {
    return in_context([&] { *module = modules.add(load_module(image, current_context())); });
}

Result cuModuleLoadDataEx(Handle* module, const char* image, unsigned count, const int* options, void** values) {
    const Result result = cuModuleLoadData(module, image);
    write_error_log(result, count, options, values);
    return result;
}

// The driver may wait for the device here, so a program can rely neither on that nor on the opposite.
Result cuModuleUnload(Handle handle) {
    return in_context([&] {
        const auto module = modules.remove(handle);
        for (const auto& [name, function] : module->entries) functions.remove(function);
        unload_module(*module);
        await_residents(module->context->device);
        synchronize_device(module->context->device);
    });
}

Result cuModuleGetFunction(Handle* function, Handle handle, const char* name) {
    return in_context([&] {
        const auto module = modules[handle];
        *function = entry_named(*module, name, [&](auto kernel) { return add_function(module, module->context, kernel); });
    });
}

Result cuFuncGetAttribute(int* value, int attribute, Handle function) {
    return in_context([&] { *value = function_attribute(*functions[function], attribute); });
}

Result cuFuncSetAttribute(Handle handle, int attribute, int value) {
    return in_context([&] {
        const auto function = functions[handle];
        check_attribute(*function->module, *function->kernel, attribute, value);
        function->max_dynamic_shared_bytes = value;
    });
}

// Whatever gave the function's handle has loaded it.
Result cuFuncLoad(Handle function) {
    require_driver(12040);
    return in_context([&] { await_residents(functions[function]->context->device); });
}

Result cuFuncGetParamInfo(Handle function, size_t index, size_t* offset, size_t* bytes) {
    require_driver(12040);
    return in_context([&] { describe_parameter(*functions[function]->kernel, index, offset, bytes); });
}

Result cuLibraryLoadData(Handle* library, const char* image, const int* options, void** values, unsigned count,
                         const int*, void**, unsigned library_option_count) {
    require(library_option_count == 0, "the options of a library are not emulated");
    const Result result = initialised([&] { *library = libraries.add(load_module(image, nullptr)); });
    write_error_log(result, count, options, values);
    return result;
}

Result cuLibraryUnload(Handle handle) {
    return initialised([&] {
        const auto module = libraries.remove(handle);
        for (const auto& [name, entry] : module->entries) {
            const auto kernel = library_kernels.remove(entry);
            for (const auto& [context, function] : kernel->functions) functions.remove(function);
        }
        unload_module(*module);
        await_all_residents();
        synchronize_all_devices();
    });
}

Result cuLibraryGetKernel(Handle* entry, Handle library, const char* name) {
    return initialised([&] {
        const auto module = libraries[library];
        *entry = entry_named(*module, name, [&](auto kernel) {
            return library_kernels.add(std::make_shared<LibraryKernel>(LibraryKernel{module, kernel, {}, {}}));
        });
    });
}

Result cuKernelGetFunction(Handle* function, Handle kernel) {
    return in_context([&] { *function = function_in(current_context(), kernel); });
}

Result cuKernelGetAttribute(int* value, int attribute, Handle kernel, int device) {
    return on_device(device, [&] {
        *value = function_attribute(*functions[function_in(primary_context(device), kernel)], attribute);
    });
}

// Unlike `cuFuncSetAttribute`, this reaches every context of the device.
Result cuKernelSetAttribute(int attribute, int value, Handle handle, int device) {
    return on_device(device, [&] {
        const auto kernel = library_kernels[handle];
        check_attribute(*kernel->module, *kernel->kernel, attribute, value);
        std::lock_guard guard(kernel->module->lock);
        kernel->max_dynamic_shared_bytes[device] = value;
        for (const auto& [context, function] : kernel->functions)
            if (context->device == device) functions[function]->max_dynamic_shared_bytes = value;
    });
}

Result cuKernelGetParamInfo(Handle kernel, size_t index, size_t* offset, size_t* bytes) {
    require_driver(12040);
    return initialised([&] { describe_parameter(*library_kernels[kernel]->kernel, index, offset, bytes); });
}

}  // extern "C"
}  // namespace emulator
