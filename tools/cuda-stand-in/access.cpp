// Loads, stores and atomic operations, each of which is checked and counted.
#include <bit>
#include <utility>

#include "launch.h"

std::vector<std::unique_ptr<Memory>> memories(FIRST_GLOBAL);

namespace {

const bool FIND_RACES = setting("STANDIN_RACES", "1") != "0";
constexpr u32 L1_CYCLES = 33, L2_CYCLES = 280, DRAM_CYCLES = 520;
constexpr u32 SECTOR_BYTES = 32, LINE_BYTES = 128;

/// The first-level caches of all blocks, as one table of hashes.
constexpr int L1_BITS = 15;
std::vector<u64> in_l1(1 << L1_BITS);

u64 read(const u8* from, u32 width) {
    if (width == 4) return *reinterpret_cast<const u32*>(from);
    if (width == 8) return *reinterpret_cast<const u64*>(from);
    if (width == 2) return *reinterpret_cast<const u16*>(from);
    return *from;
}

void write(u8* to, u64 value, u32 width) {
    if (width == 4) {
        *reinterpret_cast<u32*>(to) = value;
    } else if (width == 8) {
        *reinterpret_cast<u64*>(to) = value;
    } else if (width == 2) {
        *reinterpret_cast<u16*>(to) = value;
    } else {
        *to = value;
    }
}

/// A loaded value as it stands in a register.
u64 extended(const Instruction& in, u64 value) {
    int unused = 64 - 8 * in.width;
    return in.is_signed ? i64(value << unused) >> unused : value;
}

/// How many values one lane moves.
u32 values_of(const Instruction& in) { return in.kind == Kind::ATOMIC ? 1 : in.count - 1; }

u64 generic_address(const Instruction& in, u64 base) {
    u64 address = base + in.offset;
    if (in.space == GENERIC) return address;
    return offset_of(in.space == SHARED ? u32(address) : address) | u64(in.space) << OFFSET_BITS;
}

}  // namespace

void Memory::reset(size_t wanted) {
    size = wanted;
    bytes.assign(size, 0xa5);
    is_set.assign(size, 0);
    last_launch.assign(size / SECTOR_BYTES + 1, 0);
    if (FIND_RACES) {
        writer.assign(size / 4 + 1, {});
        reader.assign(size / 4 + 1, {});
    }
}

void report(const std::string& finding) {
    static std::set<std::string> known;
    if (!getenv("STANDIN_KEEP_GOING")) fatal(finding);
    if (known.insert(finding).second) fprintf(stderr, "stand-in: %s\n", finding.c_str());
}

void Launch::note(const Instruction& in, const char* finding) {
    if (noted.emplace(in.line, finding).second) report(place(in) + finding);
}

/// Only the end of a launch orders two blocks, and only a barrier two threads of one.
bool Launch::is_unordered(Touch earlier, Touch now) const {
    if (earlier.block < first_block || (earlier.atomic && now.atomic)) return false;
    return earlier.block != now.block || (earlier.barriers == now.barriers && earlier.thread != now.thread);
}

/// The first word of the first buffer, which every thread reads as it begins.
bool Launch::is_overflow_flag(const Memory& memory, u64 offset) const {
    u64 address = read(arguments.data(), 8);
    return &memory == memories[number_of(address)].get() && offset == offset_of(address);
}

void Launch::check_race(const Instruction& in, Memory& memory, u64 offset, Touch now, bool changes) {
    for (u64 word = offset / 4; word < (offset + in.width) / 4; word++) {
        Touch& writer = memory.writer[word];
        Touch& reader = memory.reader[word];
        if (in.kind == Kind::LOAD) {
            if (is_unordered(writer, now)) note(in, "race: reads what another thread writes");
            if (now.read_only && writer.block >= first_block) note(in, "race: ld.nc of what this launch wrote");
            if (!is_unordered(reader, now)) reader = now;
            continue;
        }
        if (changes && is_unordered(writer, now)) note(in, "race: two threads write different values");
        // That flag may be set once all threads have begun. One that reads it too late is caught above.
        if (changes && is_unordered(reader, now) && !is_overflow_flag(memory, offset)) {
            note(in, "race: writes what another thread reads");
        }
        writer = now;
    }
}

/// Gives the cycles until the data is there. A fence empties a block's cache, and a launch starts with all caches
/// empty.
u32 Launch::count_sector(const Instruction& in, const Block& block, Memory& memory, u64 address) {
    u64 sector = address / SECTOR_BYTES;
    u64 tag = (sector + (u64(block.number) << 20) + block.fences) * 0x9e3779b97f4a7c15;
    tag = ((tag ^ tag >> 29) + sector) * 0xbf58476d1ce4e5b9;
    bool is_cached = in.kind == Kind::LOAD && !in.is_volatile;
    if (is_cached && std::exchange(in_l1[tag >> (64 - L1_BITS)], tag) == tag) return L1_CYCLES;
    cost.l2_sectors++;
    if (std::exchange(memory.last_launch[offset_of(address) / SECTOR_BYTES], number) == number) return L2_CYCLES;
    cost.dram_sectors++;
    return DRAM_CYCLES;
}

void Launch::load_parameter(Warp& warp, const Instruction& in, u32 mask) {
    u64 offset = warp.get(in, 0)[__builtin_ctz(mask)] + in.offset;
    if (offset + in.results * in.width > arguments.size()) fatal(place(in) + "beyond the parameters");
    for (int value = 0; value < in.results; value++) {
        u64 given = extended(in, read(&arguments[offset + value * in.width], in.width));
        u64* out = warp.out(in, 1 + value);
        each_lane(mask, [&](int lane) { out[lane] = given; });
    }
}

/// One lane's part, at `offset` in `data`. Local memory and parameters have no `memory`, and so no checks but of
/// bounds.
inline void Launch::transfer(Block& block, Warp& warp, const Instruction& in, int lane, Memory* memory, u8* data,
                             u64 offset) {
    bool is_atomic = in.kind == Kind::ATOMIC;
    bool overwrites = in.kind == Kind::STORE || (is_atomic && !in.combine);
    for (u32 value = 0; value < values_of(in); value++, offset += in.width) {
        u64 old = read(data + offset, in.width);
        if (memory && !overwrites && read(&memory->is_set[offset], in.width) != ~0ull >> (64 - 8 * in.width)) {
            note(in, "reads bytes that were never written");
        }
        if (in.kind != Kind::LOAD) {
            u64 given = warp.get(in, is_atomic ? 2 : 1 + value)[lane];
            write(data + offset, overwrites ? given : in.combine(old, given), in.width);
            if (memory) write(&memory->is_set[offset], ~0ull, in.width);
            block.is_busy = true;
        }
        if (memory && FIND_RACES && in.width >= 4) {
            Touch now = {block.number, block.barriers, warp.first_thread + lane, is_atomic || in.is_volatile,
                         in.read_only};
            check_race(in, *memory, offset, now, read(data + offset, in.width) != old);
        }
        if (in.kind != Kind::STORE) warp.out(in, 1 + value)[lane] = extended(in, old);
    }
}

/// Gives the cycles until the slowest lane has its data.
u32 Launch::access(Block& block, Warp& warp, const Instruction& in, u32 mask) {
    const u64* bases = warp.get(in, 0);
    const u32 size = in.width * values_of(in);
    // Any lane may be the first at an atomic operation.
    const u32 turn = in.kind == Kind::ATOMIC ? dice() % LANES : 0;
    u32 cycles = 0, lines = 0;
    u64 last_address = 0;
    each_lane(std::rotr(mask, turn), [&](int turned_lane) {
        int lane = (turned_lane + turn) % LANES;
        u64 address = generic_address(in, bases[lane]);
        u64 space = number_of(address), offset = offset_of(address);

        Memory* memory = space == SHARED ? &block.shared : space < memories.size() ? memories[space].get() : nullptr;
        u8* data = memory ? memory->bytes.data() : nullptr;
        u64 room = memory ? memory->size : 0;
        if (space == PARAM) {
            data = const_cast<u8*>(arguments.data());
            room = arguments.size();
        } else if (space == LOCAL) {
            data = &warp.local[lane * kernel.local_bytes];
            room = kernel.local_bytes;
        }
        if (offset + size > room || offset & (size - 1)) {
            fatal(place(in) + (data ? "out of bounds or misaligned: " : "freed or wild address: ") +
                  std::to_string(size) + " bytes at " + std::to_string(offset) + " of " + std::to_string(room));
        }

        if (space >= FIRST_GLOBAL && address / SECTOR_BYTES != last_address / SECTOR_BYTES) {
            cycles = std::max(cycles, count_sector(in, block, *memory, address));
            lines += address / LINE_BYTES != last_address / LINE_BYTES;
            last_address = address;
        }
        if (space != PARAM) cycles = std::max(cycles, L1_CYCLES);
        transfer(block, warp, in, lane, memory, data, offset);
    });
    if (in.kind == Kind::ATOMIC) cost.atomics += std::popcount(mask);
    if (cycles) {
        cost.l1_lines += std::max(lines, 1u);
        warp.clock += lines;
    }
    return cycles;
}
