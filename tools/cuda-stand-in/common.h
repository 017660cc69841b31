// What the stand-ins for the driver and for the compiler both need.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <sstream>
#include <string>

#define API extern "C" __attribute__((visibility("default")))

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using i64 = int64_t;

/// The "cubin" of a kernel is this word, and then the path of its files without their extensions.
inline const std::string IMAGE_START = "stand-in:";

inline std::string setting(const char* name, const char* otherwise) {
    const char* value = getenv(name);
    return value ? value : otherwise;
}

[[noreturn]] inline void fatal(const std::string& why) {
    fprintf(stderr, "stand-in: fatal: %s\n", why.c_str());
    _Exit(70);
}

inline std::string read_file(const std::string& path) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    return text.str();
}

/// The processor time of this thread.
inline double cpu_seconds() {
    timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}
