// Stands in for libnvrtc. NVIDIA's own compiler does the work, and its outputs are kept on disk. The "cubin" that the
// caller gets is the name of those files, which is how the stand-in for the driver finds the PTX.
#include <dlfcn.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <vector>

#include "common.h"

namespace {

struct Program {
    std::string source, image, ptx, log;
};

/// Calls a function of NVIDIA's library.
template <class... Arguments>
int nvidia(const std::string& name, Arguments... arguments) {
    static void* library = dlopen(setting("STANDIN_NVRTC", "").c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
    if (!library || !getenv("STANDIN_NVRTC")) fatal("STANDIN_NVRTC must name NVIDIA's libnvrtc");
    return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name.c_str()))(arguments...);
}

std::string output(void* program, const std::string& kind) {
    size_t size = 0;
    nvidia("nvrtcGet" + kind + "Size", program, &size);
    std::string text(size, 0);
    nvidia("nvrtcGet" + kind, program, text.data());
    return text;
}

/// Other threads and processes see all of it or nothing.
void write_file(const std::string& path, const std::string& text) {
    std::string part = path + std::to_string(gettid());
    std::ofstream(part, std::ios::binary) << text;
    std::filesystem::rename(part, path);
}

/// The path of a kernel's files without their extensions: its name, and a hash of all that decides its code.
std::string stem_of(const std::string& source, const std::vector<const char*>& options) {
    std::string key = source + setting("STANDIN_NVRTC", "");
    for (const char* option : options) key += option;
    size_t end = source.find("_kernel("), start = source.rfind(' ', end) + 1;
    std::string name = end == std::string::npos ? "kernel" : source.substr(start, end - start);
    auto folder = std::filesystem::absolute(setting("STANDIN_CACHE", "standin-cache"));
    std::filesystem::create_directories(folder);
    return folder / (name + "-" + std::to_string(std::hash<std::string>()(key)));
}

int compile(Program& program, const std::string& stem, const std::vector<const char*>& options) {
    void* real = nullptr;
    double before = cpu_seconds();
    nvidia("nvrtcCreateProgram", &real, program.source.c_str(), nullptr, 0, nullptr, nullptr);
    int status = nvidia("nvrtcCompileProgram", real, int(options.size()), options.data());
    program.log = output(real, "ProgramLog").c_str();
    write_file(stem + ".cu", program.source);
    write_file(stem + ".log", program.log + "seconds " + std::to_string(cpu_seconds() - before) + "\n");
    if (status == 0) {
        write_file(stem + ".cubin", output(real, "CUBIN"));
        // It comes last, because it shows that the others are there.
        write_file(stem + ".ptx", output(real, "PTX").c_str());
    }
    nvidia("nvrtcDestroyProgram", &real);
    return status;
}

int give_size(const std::string& text, size_t* size) {
    *size = text.size() + 1;
    return 0;
}

int give_text(const std::string& text, char* to) {
    memcpy(to, text.c_str(), text.size() + 1);
    return 0;
}

}  // namespace

API int nvrtcCreateProgram(Program** program, const char* source, const char*, int, const char**, const char**) {
    *program = new Program{source, "", "", ""};
    return 0;
}

API int nvrtcCompileProgram(Program* program, int count, const char** given) {
    std::vector<const char*> options(given, given + count);
    // The log then has the counts of registers.
    options.push_back("--ptxas-options=-v");
    std::string stem = stem_of(program->source, options);
    int status = std::filesystem::exists(stem + ".ptx") ? 0 : compile(*program, stem, options);
    program->image = IMAGE_START + stem;
    program->ptx = read_file(stem + ".ptx");
    return status;
}

API int nvrtcDestroyProgram(Program** program) {
    delete *program;
    *program = nullptr;
    return 0;
}

API int nvrtcGetCUBINSize(Program* program, size_t* size) { return give_size(program->image, size); }
API int nvrtcGetCUBIN(Program* program, char* to) { return give_text(program->image, to); }
API int nvrtcGetPTXSize(Program* program, size_t* size) { return give_size(program->ptx, size); }
API int nvrtcGetPTX(Program* program, char* to) { return give_text(program->ptx, to); }
API int nvrtcGetProgramLogSize(Program* program, size_t* size) { return give_size(program->log, size); }
API int nvrtcGetProgramLog(Program* program, char* to) { return give_text(program->log, to); }
API int nvrtcVersion(int* major, int* minor) { return nvidia(__func__, major, minor); }
API int nvrtcGetNumSupportedArchs(int* count) { return nvidia(__func__, count); }
API int nvrtcGetSupportedArchs(int* architectures) { return nvidia(__func__, architectures); }
