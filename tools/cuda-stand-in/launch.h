// A kernel while it runs.
#pragma once

#include <random>
#include <set>

#include "instruction.h"

/// Picks the order of blocks, warps, paths and atomic operations.
extern std::mt19937 dice;

struct Block {
    u32 number, barriers, fences;
    bool is_busy;  // whether it has written anything
    Memory shared;
    std::vector<Warp> warps;
};

struct Launch {
    const Kernel& kernel;
    const Shape shape;
    const std::vector<u8>& arguments;
    const u32 number, first_block;
    Cost cost = {};
    std::set<std::pair<int, const char*>> noted = {};

    std::string place(const Instruction& in) const { return kernel.stem + ".ptx:" + std::to_string(in.line) + ": "; }

    // In run.cpp.
    void start(Block& block, u32 index);
    bool step(Block& block);
    void advance(Block& block, Warp& warp);

    // In access.cpp.
    void load_parameter(Warp& warp, const Instruction& in, u32 mask);
    u32 access(Block& block, Warp& warp, const Instruction& in, u32 mask);
    void transfer(Block& block, Warp& warp, const Instruction& in, int lane, Memory* memory, u8* data, u64 offset);
    void check_race(const Instruction& in, Memory& memory, u64 offset, Touch now, bool changes);
    bool is_unordered(Touch earlier, Touch now) const;
    bool is_overflow_flag(const Memory& memory, u64 offset) const;
    u32 count_sector(const Instruction& in, const Block& block, Memory& memory, u64 address);
    void note(const Instruction& in, const char* finding);
};
