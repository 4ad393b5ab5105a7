// A stand-in for libnvrtc. Its "cubin" is a length and then a shared library, which g++ builds
// from the kernel's source with checks for undefined behaviour.

#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace {

enum Result { SUCCESS = 0, COMPILATION_FAILED = 6 };

struct Program {
    std::string source, log, cubin;
};

std::string contents(const std::string& path) {
    std::ostringstream text;
    text << std::ifstream(path, std::ios::binary).rdbuf();
    return text.str();
}

// The line that exports the entry point, made from `__launch_bounds__(THREADS) NAME(`.
std::string export_line(const std::string& source) {
    std::istringstream signature(source.substr(source.find("__launch_bounds__(")));
    std::string threads, name;
    signature.ignore(64, '(');
    std::getline(signature, threads, ')');
    std::getline(signature >> std::ws, name, '(');
    return "extern \"C\" const emulator::Kernel emulated_kernel = Emulated<" + name + ">::describe(\"" +
           name + "\", " + threads + ");\n";
}

Result give(const std::string& from, char* to) { return from.copy(to, from.size()), SUCCESS; }

}  // namespace

extern "C" {

Result nvrtcVersion(int* major, int* minor) { return *major = 13, *minor = 0, SUCCESS; }
Result nvrtcGetNumSupportedArchs(int* count) { return *count = 1, SUCCESS; }
Result nvrtcGetSupportedArchs(int* architectures) { return *architectures = 90, SUCCESS; }
const char* nvrtcGetErrorString(Result) { return "NVRTC_ERROR_COMPILATION"; }

Result nvrtcCreateProgram(Program** program, const char* source, const char*, int, const char**, const char**) {
    return *program = new Program{source, "", ""}, SUCCESS;
}

Result nvrtcDestroyProgram(Program** program) { return delete *program, SUCCESS; }

Result nvrtcCompileProgram(Program* program, int count, const char** options) {
    const std::string architecture = count > 0 ? options[0] : "";
    if (architecture != "--gpu-architecture=sm_90") {
        program->log = "the emulator knows only sm_90, not " + architecture;
        return COMPILATION_FAILED;
    }
    std::string work = FOLDER "/compile-XXXXXX";
    if (!mkdtemp(work.data())) return COMPILATION_FAILED;
    std::ofstream(work + "/kernel.cpp") << program->source << export_line(program->source);
    const std::string command =
        "cd '" + work + "' && g++ -std=c++17 -w -shared -fPIC -fno-gnu-unique -fno-strict-aliasing"
        " -ffp-contract=off -fsanitize=undefined,float-cast-overflow -fno-sanitize-recover=all"
        " -include ../shim.h kernel.cpp ../libcuda.so.1 -o kernel.so 2> log";
    const bool built = std::system(command.c_str()) == 0;

    const std::string library = contents(work + "/kernel.so");
    const uint64_t length = library.size();
    program->cubin = std::string((const char*)&length, sizeof length) + library;
    program->log = contents(work + "/log");
    std::filesystem::remove_all(work);
    return built ? SUCCESS : COMPILATION_FAILED;
}

Result nvrtcGetProgramLogSize(Program* program, size_t* size) { return *size = program->log.size(), SUCCESS; }
Result nvrtcGetProgramLog(Program* program, char* log) { return give(program->log, log); }
Result nvrtcGetCUBINSize(Program* program, size_t* size) { return *size = program->cubin.size(), SUCCESS; }
Result nvrtcGetCUBIN(Program* program, char* cubin) { return give(program->cubin, cubin); }

}  // extern "C"
