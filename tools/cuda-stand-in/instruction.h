// A line of PTX in the form in which it is run, and the warp that runs it.
#pragma once

#include <algorithm>

#include "device.h"

constexpr int LANES = 32;
constexpr u32 ALL_LANES = ~0u;

struct Warp;

enum class Kind : u8 { COMPUTE, LOAD, STORE, ATOMIC, BRANCH, BARRIER, FENCE, EXIT };
/// The first registers. A result that nobody wants goes to the sink.
enum Special { THREAD, BLOCK_X, BLOCK_Y, COLUMNS, ROWS, THREADS, SINK };

/// Does an instruction's arithmetic for the lanes in `mask`.
using Compute = void (*)(Warp&, const Instruction&, u32 mask);
/// Gives the new value in an atomic operation.
using Combine = u64 (*)(u64 old, u64 given);

struct Instruction {
    Kind kind = Kind::COMPUTE;
    int line = 0;

    /// Registers, or the complement of a constant's number. An address comes first, then the results, then the rest.
    int operands[6] = {};
    int count = 0, results = 0;
    int guard = -1;  // the predicate that it runs under, if any
    bool guard_negated = false;
    u32 issue = 1, latency = 4;  // in cycles

    // Arithmetic.
    Compute compute = nullptr;
    u32 variant = 0;  // means what `compute` makes of it

    // A branch.
    int target = 0;
    int meeting = 0;  // the first instruction that both of its paths must reach

    // An access to memory.
    Space space = GENERIC;
    u64 offset = 0;
    u32 width = 0;
    bool is_signed = false, is_volatile = false, read_only = false;
    Combine combine = nullptr;  // null for an exchange

    bool is_access() const { return kind == Kind::LOAD || kind == Kind::STORE || kind == Kind::ATOMIC; }
};

struct Warp {
    /// Some lanes on their way to the meeting of the branch that parted them from the others.
    struct Path {
        int next, meeting;
        u32 mask;
    };

    const Kernel* kernel;
    std::vector<u64> lanes;  // A register has 32 lanes of 64 bits. A predicate is a mask in the first of them.
    std::vector<u32> ready;  // for each register, the cycle in which its value arrives
    std::vector<u8> local;
    std::vector<Path> paths;  // the last one runs
    u32 first_thread, live, clock;
    bool waits;  // at a barrier

    u64* out(const Instruction& in, int place = 0) { return &lanes[LANES * in.operands[place]]; }
    const u64* get(const Instruction& in, int place) const {
        int operand = in.operands[place];
        return operand < 0 ? &kernel->constants[LANES * ~operand] : &lanes[LANES * operand];
    }
};

template <class Work>
inline void each_lane(u32 mask, Work work) {
    if (mask == ALL_LANES) {
#pragma GCC ivdep
        for (int lane = 0; lane < LANES; lane++) work(lane);
    } else {
        for (; mask; mask &= mask - 1) work(__builtin_ctz(mask));
    }
}

/// An opcode such as `ld.global.u32`, cut at its dots.
struct Opcode {
    std::vector<std::string> parts;

    const std::string& name() const { return parts[0]; }
    const std::string& type() const { return parts.back(); }
    bool has(const char* part) const { return std::find(parts.begin() + 1, parts.end(), part) != parts.end(); }
    Space space() const { return has("shared") ? SHARED : has("local") ? LOCAL : has("param") ? PARAM : GENERIC; }
};

/// What an opcode computes, or null if it is not known. It also sets the instruction's results, variant and cycles.
Compute choose_compute(const Opcode& opcode, Instruction& in, bool first_operand_is_list);
/// What an atomic opcode does, or null if it is not known.
Combine choose_combine(const Opcode& opcode);
/// Sets the `meeting` of each instruction.
void find_meetings(std::vector<Instruction>& code);
