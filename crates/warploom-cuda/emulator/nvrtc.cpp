// A stand-in for libnvrtc. Its "cubin" is a shared library, which g++ builds from the source with
// checks for undefined behaviour. Its "PTX" is a header, and that library spelt out in a comment.

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <regex>
#include <sstream>
#include <string>

#include "threads.h"

namespace {

enum Result { SUCCESS = 0, INVALID_OPTION = 5, COMPILATION_FAILED = 6 };

struct Program {
    std::string source, log, cubin, ptx;
};

std::string contents(const std::string& path) {
    std::ostringstream text;
    text << std::ifstream(path, std::ios::binary).rdbuf();
    return text.str();
}

// The definitions that describe each entry point to the driver. Templates have none.
std::string exports(const std::string& source) {
    static const std::regex signature(
        R"(__global__[^(;]*?(?:__launch_bounds__\s*\(([^,)]*)[^)]*\)[^(;]*?)?\b(?!__launch)(\w+)\s*\()");
    std::map<std::string, std::string> max_threads;
    for (size_t at = source.find("extern \"C\""); (at = source.find("__global__", at)) != source.npos; ++at) {
        const size_t start = source.find_last_of(";{}", at) + 1;
        std::smatch found;
        if (source.find("template", start) < at) continue;
        if (std::regex_search(source.begin() + at, source.end(), found, signature, std::regex_constants::match_continuous))
            max_threads[found[2]] = found[1].matched ? found[1].str() : "emulator::MAX_THREADS";
    }
    std::string text;
    for (const auto& [name, threads] : max_threads)
        text += "\nextern \"C\" const emulator::Kernel " + (emulator::KERNEL_PREFIX + name) + " = Emulated<" + name +
                ">::describe(\"" + name + "\", " + threads + ");";
    return text;
}

// Turns each `extern __shared__ T name[];` into a pointer to the block's dynamic shared memory.
std::string bind_dynamic_shared(std::string source) {
    static const std::regex array(R"(extern\s+__shared__\s+(?:__align__\s*\(\w+\))?([^;\[]*?)(\w+)\s*\[\s*\]\s*;)");
    if (source.find("extern __shared__") == source.npos) return source;
    for (std::smatch found; std::regex_search(source, found, array);) {
        const auto count = [&](char brace) { return std::count(source.cbegin(), found[0].first, brace); };
        const char* form = count('{') > count('}') ? "$1* const $2 = ($1*)dynamic_shared();" : "DynamicShared<$1> $2;";
        source.replace(found.position(), found.length(), found.format(form));
    }
    return source;
}

// Turns inline PTX that only reads `%smid` or `%globaltimer` into a call.
std::string bind_special_registers(const std::string& source) {
    static const std::regex move(R"(\b(?:asm|__asm__)\s*(?:volatile|__volatile__)?\s*\(\s*"mov\.[ub]\d+\s+%0,\s*%%?(smid|globaltimer);")"
                                 R"(\s*:\s*"=[rl]"\s*(\([^;:]*\))[\s:]*(?:"memory"\s*)?\)\s*;)");
    if (source.find("\"mov.") == source.npos) return source;
    return std::regex_replace(source, move, "$2 = emulator::$1();");
}

std::string spelt_as_ptx(const std::string& library) {
    std::string text = std::string(".version 9.0\n.target sm_90\n.address_size 64\n") + emulator::PTX_PAYLOAD;
    for (unsigned char byte : library) text += 'a' + (byte >> 4), text += 'a' + (byte & 15);
    return text + '\n';
}

// Gives the library, or nothing if the source has errors.
std::string build(const std::string& source, std::string& log) {
    std::string work = FOLDER "/compile-XXXXXX";
    if (!mkdtemp(work.data())) return log = "cannot make a folder in " FOLDER, "";
    const auto compile = [&](const std::string& arguments) {
        return std::system(("cd '" + work + "' && g++ -std=c++17 -w -x c++ " + arguments + " 2> log").c_str()) == 0;
    };
    std::ofstream(work + "/kernel.cu") << source;
    // Like NVRTC, it has no standard headers.
    if (compile("-E -nostdinc kernel.cu -o expanded.cu")) {
        const std::string expanded = contents(work + "/expanded.cu");
        std::ofstream(work + "/kernel.cpp") << bind_special_registers(bind_dynamic_shared(expanded)) << exports(expanded);
        compile("-shared -fPIC -fno-gnu-unique -fno-strict-aliasing -ffp-contract=off -Wl,-z,defs,-Bsymbolic"
                " -fsanitize=undefined,float-cast-overflow -fno-sanitize-recover=all"
                " -include ../shim.h kernel.cpp -x none ../libcuda.so.1 -o kernel.so"
                // To link with libstdc++ takes as long as to compile a kernel.
                " -fno-exceptions -nodefaultlibs -lubsan -lm -lc -lgcc");
    }
    log = contents(work + "/log");
    const std::string library = contents(work + "/kernel.so");
    std::filesystem::remove_all(work);
    return library;
}

Result give(const std::string& from, char* to) { return from.copy(to, from.size()), SUCCESS; }
Result give_text(const std::string& from, char* to) { return give(from + '\0', to); }

}  // namespace

extern "C" {

// It suits the driver, whichever that is.
Result nvrtcVersion(int* major, int* minor) {
    const char* driver = std::getenv("WARPLOOM_EMULATE_DRIVER");
    return *major = driver ? std::atoi(driver) / 1000 : 13, *minor = 0, SUCCESS;
}

Result nvrtcGetNumSupportedArchs(int* count) { return *count = 1, SUCCESS; }
Result nvrtcGetSupportedArchs(int* architectures) { return *architectures = 90, SUCCESS; }

const char* nvrtcGetErrorString(Result code) {
    if (code == SUCCESS) return "NVRTC_SUCCESS";
    return code == INVALID_OPTION ? "NVRTC_ERROR_INVALID_OPTION" : "NVRTC_ERROR_COMPILATION";
}

Result nvrtcCreateProgram(Program** program, const char* source, const char*, int, const char**, const char**) {
    return *program = new Program{source, "", "", ""}, SUCCESS;
}

Result nvrtcDestroyProgram(Program** program) { return delete *program, *program = nullptr, SUCCESS; }

Result nvrtcCompileProgram(Program* program, int count, const char** options) {
    std::string architecture = "compute_90";
    for (int i = 0; i < count; ++i) {
        const std::string option = options[i], name = option.substr(0, option.find('='));
        if (name == "--gpu-architecture" || name == "-arch") architecture = option.substr(option.find('=') + 1);
    }
    if (architecture != "sm_90" && architecture != "compute_90") {
        program->log = "invalid value for --gpu-architecture: the emulator knows only sm_90, not " + architecture;
        return INVALID_OPTION;
    }
    const std::string library = build(program->source, program->log);
    if (library.empty()) return COMPILATION_FAILED;
    program->ptx = spelt_as_ptx(library);
    // A virtual architecture has no cubin.
    if (architecture == "sm_90") program->cubin = library;
    return SUCCESS;
}

Result nvrtcGetProgramLogSize(Program* program, size_t* size) { return *size = program->log.size() + 1, SUCCESS; }
Result nvrtcGetProgramLog(Program* program, char* log) { return give_text(program->log, log); }
Result nvrtcGetPTXSize(Program* program, size_t* size) { return *size = program->ptx.size() + 1, SUCCESS; }
Result nvrtcGetPTX(Program* program, char* ptx) { return give_text(program->ptx, ptx); }
Result nvrtcGetCUBINSize(Program* program, size_t* size) { return *size = program->cubin.size(), SUCCESS; }
Result nvrtcGetCUBIN(Program* program, char* cubin) { return give(program->cubin, cubin); }

}  // extern "C"
