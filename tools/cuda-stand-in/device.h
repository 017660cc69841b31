// The card as the driver sees it: memory, and kernels that can be run.
#pragma once

#include <memory>
#include <vector>

#include "common.h"

/// An address is the number of an allocation, then so many bits of offset. No 32-bit index can reach another one.
constexpr int OFFSET_BITS = 40;
/// The first numbers stand for the other spaces of memory.
enum Space : u64 { GENERIC = 0, SHARED = 1, LOCAL = 2, PARAM = 3, FIRST_GLOBAL = 4 };

inline u64 number_of(u64 address) { return address >> OFFSET_BITS; }
inline u64 offset_of(u64 address) { return address % (1ull << OFFSET_BITS); }

/// Who touched a word, and when.
struct Touch {
    u32 block;          // Blocks are numbered through the life of the process.
    u32 barriers : 20;  // How many of them the block had passed.
    u32 thread : 10;
    u32 atomic : 1;
    u32 read_only : 1;
};

/// An allocation, or the shared memory of a block.
struct Memory {
    size_t size;
    std::vector<u8> bytes;
    std::vector<u8> is_set;        // 0xff for each byte that has been written
    std::vector<Touch> writer;     // for each word, if races are looked for
    std::vector<Touch> reader;     // likewise
    std::vector<u32> last_launch;  // for each sector of 32 bytes

    /// Fills it with rubbish.
    void reset(size_t size);
};

/// By number; null once freed. Numbers are never used again.
extern std::vector<std::unique_ptr<Memory>> memories;

/// What a launch cost, in the order of a line of the trace. Cycles come from a simple model of latencies.
struct Cost {
    u64 warp_instructions, thread_instructions, issue_cycles;
    u64 l1_lines, l2_sectors, dram_sectors, atomics, fences;
    u64 busy_blocks, longest_block_cycles, all_block_cycles;
};

/// The blocks and threads of a launch.
struct Shape {
    u32 columns, rows, threads, shared_bytes;
};

struct Instruction;

struct Kernel {
    struct Parameter {
        u32 offset, size;
    };

    /// Reads `stem`.ptx.
    explicit Kernel(const std::string& stem);
    ~Kernel();

    Cost run(Shape shape, const std::vector<u8>& arguments) const;

    std::string stem, name;
    std::vector<Parameter> parameters;
    u32 parameter_bytes = 0, local_bytes = 0, most_threads = 1024, registers = 0;
    std::vector<Instruction> code;
    std::vector<u64> constants;  // each once for every lane
};

/// Ends the process over a fault that it could survive, or with STANDIN_KEEP_GOING prints it once.
void report(const std::string& finding);
