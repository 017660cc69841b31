// Stands in for libcuda. Work on a stream is put off until that stream is waited for, so that a buffer that is changed,
// read or freed too early gives a wrong result.
#include <cstring>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "device.h"

namespace {

// The numbers are those of CUDA's header.
enum Status { OK = 0, OUT_OF_MEMORY = 2, NO_DEVICE = 100, INVALID_IMAGE = 200, NOT_FOUND = 500, NOT_SUPPORTED = 801 };
enum DeviceAttribute { CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76, MEMORY_POOLS_SUPPORTED = 115 };
enum PoolAttribute { RELEASE_THRESHOLD = 4, USED_MEMORY_HIGH = 8 };

const u64 DEVICE_BYTES = std::stod(setting("STANDIN_MEGABYTES", "80000")) * (1 << 20);
const int ARCHITECTURE = std::stoi(setting("STANDIN_SM", "90"));
const int DRIVER_VERSION = std::stoi(setting("STANDIN_DRIVER", "13000"));
constexpr u32 MOST_SHARED_BYTES = 48 << 10, MOST_PARAMETER_BYTES = 4096, PAGE_BYTES = 4096;

struct Stream {
    int number;
    std::vector<std::function<void()>> work;
};

struct Allocation {
    size_t size;
    Stream* only_on;  // until the stream that made it has been waited for
};

struct State {
    std::mutex lock;
    std::set<const void*> handles;
    std::map<u64, Allocation> allocations;  // by number
    std::map<const u8*, size_t> pinned;
    u64 used = 0, peak = 0;
    int users = 0, streams_made = 0;
    FILE* trace = getenv("STANDIN_TRACE") ? fopen(getenv("STANDIN_TRACE"), "w") : nullptr;
};

// Never destroyed, since the caller may free its buffers while the process ends.
State& state = *new State;

thread_local void* current_context = nullptr;
/// This thread's processor time when it last left the driver, if calls are traced.
thread_local double left_at = 0;

void require(bool holds, const char* call, const char* fault) {
    if (!holds) fatal(std::string(call) + ": " + fault);
}

/// Holds the lock for a call, checks its context, and traces it with the caller's time since its last call.
class Call {
public:
    explicit Call(const char* name, bool needs_context = true) : name(name) {
        require(state.users > 0 && (current_context || !needs_context), name, "there is no current context");
    }
    ~Call() { left_at = state.trace ? cpu_seconds() : 0; }

    template <class T>
    T* made(T* handle) const {
        state.handles.insert(handle);
        return handle;
    }

    void check_handle(const void* handle) const { require(state.handles.count(handle), name, "unknown handle"); }

    template <class T>
    void destroy(T* handle) const {
        require(state.handles.erase(handle), name, "unknown handle");
        delete handle;
    }

    void check_device(u64 address, size_t size, const Stream* stream) const {
        check_handle(stream);
        auto found = state.allocations.find(number_of(address));
        require(found != state.allocations.end(), name, "the device memory is not allocated");
        auto [room, only_on] = found->second;
        require(offset_of(address) + size <= room, name, "beyond the end of the allocation");
        require(!only_on || only_on == stream, name, "another stream may not have allocated it yet");
    }

    int done(const Stream* stream = nullptr, u64 bytes = 0) const {
        if (state.trace) {
            int number = stream ? stream->number : 0;
            fprintf(state.trace, "%s\t%d\t%.0f\t%lu\t%lu\n", name, number, 1e9 * host_seconds, bytes, state.used);
        }
        return OK;
    }

private:
    const char* name;
    double host_seconds = left_at ? cpu_seconds() - left_at : 0;
    std::lock_guard<std::mutex> guard{state.lock};
};

void check_pinned(const char* call, const u8* host, size_t size) {
    auto after = state.pinned.upper_bound(host);
    bool is_pinned = after != state.pinned.begin() && host + size <= std::prev(after)->first + std::prev(after)->second;
    require(is_pinned && size > 0, call, "the host memory is empty or not page-locked");
}

Memory& memory_at(u64 address) {
    require(!!memories[number_of(address)], "a copy", "its device memory was freed by another stream");
    return *memories[number_of(address)];
}

void finish(Stream* stream) {
    for (auto& work : std::exchange(stream->work, {})) work();
    for (auto& [number, allocation] : state.allocations) {
        if (allocation.only_on == stream) allocation.only_on = nullptr;
    }
}

void trace_launch(const Stream& stream, const Kernel& kernel, Shape shape, const Cost& cost) {
    fprintf(state.trace, "kernel\t%d\t%s\t%u\t%u\t%u", stream.number, kernel.stem.c_str(), shape.columns * shape.rows,
            shape.threads, kernel.parameter_bytes);
    const u64* fields = reinterpret_cast<const u64*>(&cost);
    for (size_t field = 0; field < sizeof cost / 8; field++) fprintf(state.trace, "\t%lu", fields[field]);
    fputc('\n', state.trace);
}

/// Answers a question.
template <class T>
int give(T* place, std::type_identity_t<T> value) {
    *place = value;
    return OK;
}

}  // namespace

// The device and its context.

API int cuInit(unsigned) { return setting("CUDA_VISIBLE_DEVICES", "0").empty() ? NO_DEVICE : OK; }
API int cuDriverGetVersion(int* version) { return give(version, DRIVER_VERSION); }
API int cuGetErrorName(int, const char** text) { return give(text, "stand-in"); }
API int cuGetErrorString(int, const char** text) { return give(text, "stand-in"); }
API int cuDeviceGet(int* device, int) { return give(device, 0); }
API int cuCtxGetCurrent(void** context) { return give(context, current_context); }
API int cuCtxSetCurrent(void* context) { return give(&current_context, context); }

API int cuDeviceGetName(char* name, int size, int) {
    snprintf(name, size, "CUDA stand-in");
    return OK;
}

API int cuDeviceGetAttribute(int* value, int attribute, int) {
    if (attribute == CAPABILITY_MAJOR) return give(value, ARCHITECTURE / 10);
    if (attribute == CAPABILITY_MINOR) return give(value, ARCHITECTURE % 10);
    require(attribute == MEMORY_POOLS_SUPPORTED, __func__, "this attribute is not modelled");
    return give(value, 1);
}

API int cuDevicePrimaryCtxRetain(void** context, int) {
    std::lock_guard guard(state.lock);
    state.users++;
    return give(context, &state);
}

API int cuDevicePrimaryCtxRelease_v2(int) {
    Call call(__func__);
    if (--state.users == 0 && (state.used || !state.pinned.empty())) report("memory is left when the context ends");
    return call.done();
}

// Streams and events. No event is ever recorded, so waiting for one waits for nothing.

API int cuStreamCreate(Stream** stream, unsigned) {
    Call call(__func__);
    *stream = call.made(new Stream{++state.streams_made, {}});
    return call.done(*stream);
}

API int cuStreamSynchronize(Stream* stream) {
    Call call(__func__);
    call.check_handle(stream);
    finish(stream);
    return call.done(stream);
}

API int cuStreamDestroy_v2(Stream* stream) {
    Call call(__func__);
    call.check_handle(stream);
    finish(stream);
    // It is not deleted, so that no later stream can pass for it.
    state.handles.erase(stream);
    return call.done(stream);
}

API int cuEventCreate(char** event, unsigned) { return give(event, Call(__func__).made(new char)); }

API int cuEventSynchronize(char* event) {
    Call call(__func__);
    call.check_handle(event);
    return call.done();
}

API int cuEventDestroy_v2(char* event) {
    Call(__func__).destroy(event);
    return OK;
}

// Memory.

API int cuDeviceGetDefaultMemPool(void** pool, int) { return give(pool, &state); }
API int cuMemPoolSetAttribute(void*, int attribute, u64*) {
    return attribute == RELEASE_THRESHOLD ? OK : NOT_SUPPORTED;
}

API int cuMemPoolGetAttribute(void*, int attribute, u64* value) {
    return attribute == USED_MEMORY_HIGH ? give(value, state.peak) : NOT_SUPPORTED;
}

API int cuMemGetInfo_v2(size_t* free, size_t* total) {
    Call call(__func__);
    *free = DEVICE_BYTES - state.used;
    *total = DEVICE_BYTES;
    return call.done();
}

API int cuMemHostAlloc(u8** host, size_t size, unsigned) {
    Call call(__func__);
    require(size > 0, __func__, "no bytes");
    *host = static_cast<u8*>(aligned_alloc(PAGE_BYTES, (size + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES));
    memset(*host, 0xa5, size);
    state.pinned[*host] = size;
    return call.done(nullptr, size);
}

API int cuMemFreeHost(u8* host) {
    Call call(__func__);
    require(state.pinned.erase(host), __func__, "not a page-locked allocation");
    free(host);
    return call.done();
}

API int cuMemAllocAsync(u64* address, size_t size, Stream* stream) {
    Call call(__func__);
    call.check_handle(stream);
    require(size > 0, __func__, "no bytes");
    if (state.used + size > DEVICE_BYTES) return OUT_OF_MEMORY;
    u64 number = memories.size();
    memories.emplace_back();
    state.allocations[number] = {size, stream};
    state.used += size;
    state.peak = std::max(state.peak, state.used);
    stream->work.push_back([=] {
        memories[number] = std::make_unique<Memory>();
        memories[number]->reset(size);
    });
    *address = number << OFFSET_BITS;
    return call.done(stream, size);
}

API int cuMemFreeAsync(u64 address, Stream* stream) {
    Call call(__func__, false);
    call.check_device(address, 0, stream);
    require(offset_of(address) == 0, __func__, "not the start of an allocation");
    state.used -= state.allocations.extract(number_of(address)).mapped().size;
    stream->work.push_back([=] { memories[number_of(address)].reset(); });
    return call.done(stream);
}

API int cuMemcpyHtoDAsync_v2(u64 address, const u8* host, size_t size, Stream* stream) {
    Call call(__func__);
    call.check_device(address, size, stream);
    check_pinned(__func__, host, size);
    stream->work.push_back([=] {
        check_pinned("a copy", host, size);
        Memory& memory = memory_at(address);
        memcpy(&memory.bytes[offset_of(address)], host, size);
        memset(&memory.is_set[offset_of(address)], 0xff, size);
    });
    return call.done(stream, size);
}

API int cuMemcpyDtoHAsync_v2(u8* host, u64 address, size_t size, Stream* stream) {
    Call call(__func__);
    call.check_device(address, size, stream);
    check_pinned(__func__, host, size);
    stream->work.push_back([=] {
        check_pinned("a copy", host, size);
        Memory& memory = memory_at(address);
        bool has_gaps = memchr(&memory.is_set[offset_of(address)], 0, size);
        if (has_gaps) report("bytes that were never written are copied to the host");
        memcpy(host, &memory.bytes[offset_of(address)], size);
    });
    return call.done(stream, size);
}

// Kernels. A module is its one kernel.

API int cuModuleLoadData(Kernel** module, const char* image) {
    Call call(__func__);
    // A cache may hold a real cubin, or the name of files that are gone.
    if (!std::string_view(image).starts_with(IMAGE_START)) return INVALID_IMAGE;
    std::string stem = image + IMAGE_START.size();
    if (!std::filesystem::exists(stem + ".ptx")) return INVALID_IMAGE;
    *module = call.made(new Kernel(stem));
    return call.done();
}

API int cuModuleGetFunction(Kernel** function, Kernel* module, const char* name) {
    Call(__func__).check_handle(module);
    return module->name == name ? give(function, module) : NOT_FOUND;
}

API int cuModuleUnload(Kernel* module) {
    Call(__func__).destroy(module);
    return OK;
}

API int cuLaunchKernel(Kernel* kernel, u32 columns, u32 rows, u32 layers, u32 threads, u32 threads_y, u32 threads_z,
                       u32 shared_bytes, Stream* stream, void** given, void** extra) {
    Call call(__func__);
    call.check_handle(kernel);
    call.check_handle(stream);
    require(layers == 1 && threads_y == 1 && threads_z == 1 && !extra, __func__, "this shape is not modelled");
    require(columns > 0 && columns < 1u << 31 && rows > 0 && rows < 1 << 16, __func__,
            "the grid is empty or too large");
    require(threads > 0 && threads <= kernel->most_threads, __func__, "the block is empty or too large");
    require(shared_bytes <= MOST_SHARED_BYTES, __func__, "too much shared memory");
    require(kernel->parameter_bytes <= MOST_PARAMETER_BYTES, __func__, "too many parameters");
    std::vector<u8> arguments(kernel->parameter_bytes);
    for (auto [offset, size] : kernel->parameters) {
        const void* argument = *given++;
        memcpy(&arguments[offset], argument, size);
        // All but the last are buffers.
        if (offset + size < kernel->parameter_bytes) call.check_device(*static_cast<const u64*>(argument), 0, stream);
    }
    Shape shape = {columns, rows, threads, shared_bytes};
    stream->work.push_back([=] {
        require(state.handles.count(kernel), "a launch", "its module was unloaded");
        Cost cost = kernel->run(shape, arguments);
        if (state.trace) trace_launch(*stream, *kernel, shape, cost);
    });
    return call.done(stream);
}
