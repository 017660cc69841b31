// Runs a kernel, a warp at a time in a random order.
#include <bit>
#include <numeric>

#include "launch.h"

std::mt19937 dice(std::stoi(setting("STANDIN_SEED", "1")));

namespace {

constexpr u32 RESIDENT_BLOCKS = 8;
constexpr u32 JUMP_CYCLES = 6, PARTING_CYCLES = 12, BARRIER_CYCLES = 20, FENCE_CYCLES = 600;

u32 launches_so_far = 0, blocks_so_far = 0;

/// The cycle in which an instruction has all its inputs.
u32 earliest_start(const Warp& warp, const Instruction& in) {
    u32 start = in.guard >= 0 ? std::max(warp.clock, warp.ready[in.guard]) : warp.clock;
    int first_result = in.is_access();
    for (int place = 0; place < in.count; place++) {
        bool is_result = place >= first_result && place < first_result + in.results;
        if (!is_result && in.operands[place] >= 0) start = std::max(start, warp.ready[in.operands[place]]);
    }
    return start;
}

/// Sends the `taking` lanes of the `active` ones to a branch's target. If the lanes part, either path may go first.
void branch(Warp& warp, const Instruction& in, u32 active, u32 taking) {
    Warp::Path& path = warp.paths.back();
    if (taking == active) {
        path.next = in.target;
        warp.clock += JUMP_CYCLES;
    } else if (taking) {
        Warp::Path taken = {in.target, in.meeting, taking};
        Warp::Path other = {path.next, in.meeting, active & ~taking};
        path.next = in.meeting;
        warp.clock += PARTING_CYCLES;
        if (path.next == path.meeting) warp.paths.pop_back();
        if (dice() % 2) std::swap(taken, other);
        warp.paths.insert(warp.paths.end(), {taken, other});
    }
}

/// The blocks in a random order, but in runs of four neighbours, which are the likeliest to touch the same words.
std::vector<u32> shuffled_blocks(u32 count) {
    std::vector<u32> runs((count + 3) / 4), order;
    std::iota(runs.begin(), runs.end(), 0);
    std::shuffle(runs.begin(), runs.end(), dice);
    for (u32 run : runs) {
        for (u32 index = 4 * run; index < std::min(4 * run + 4, count); index++) order.push_back(index);
    }
    return order;
}

}  // namespace

/// Runs a warp until a barrier or its end, or by chance until an atomic access.
void Launch::advance(Block& block, Warp& warp) {
    while (!warp.paths.empty()) {
        Warp::Path& path = warp.paths.back();
        const u32 active = path.mask & warp.live;
        if (!active || path.next == path.meeting) {
            warp.paths.pop_back();
            continue;
        }
        const Instruction& in = kernel.code[path.next++];
        const u32 guard = in.guard >= 0 ? warp.lanes[LANES * in.guard] : ALL_LANES;
        const u32 mask = active & (in.guard_negated ? ~guard : guard);
        const u32 start = earliest_start(warp, in);
        // What costs no issue is folded into its users, and so holds up nothing else.
        if (in.issue) {
            warp.clock = start + in.issue;
            cost.warp_instructions++;
            cost.thread_instructions += std::popcount(active);
            cost.issue_cycles += in.issue;
        }
        u32 latency = in.latency;
        switch (in.kind) {
            case Kind::COMPUTE:
                in.compute(warp, in, mask);
                break;
            case Kind::LOAD:
            case Kind::STORE:
            case Kind::ATOMIC:
                latency = 0;
                if (in.space != PARAM) {
                    latency = access(block, warp, in, mask);
                } else if (mask) {
                    load_parameter(warp, in, mask);
                }
                break;
            case Kind::BRANCH:
                branch(warp, in, active, mask);
                break;
            case Kind::EXIT:
                warp.live &= ~mask;
                break;
            case Kind::FENCE:
                warp.clock += FENCE_CYCLES;
                block.fences++;
                cost.fences++;
                break;
            case Kind::BARRIER:
                if (mask != ALL_LANES) fatal(place(in) + "only part of a warp reaches this barrier");
                warp.waits = true;
                return;
        }
        for (int result = 0; result < in.results; result++) {
            warp.ready[in.operands[in.is_access() + result]] = start + latency;
        }
        if ((in.kind == Kind::ATOMIC || in.is_volatile) && dice() % 2) return;
    }
}

/// Makes `block` the one with this index in the grid, at its first instruction.
void Launch::start(Block& block, u32 index) {
    block.number = ++blocks_so_far;
    block.barriers = block.fences = 0;
    block.is_busy = false;
    block.shared.reset(shape.shared_bytes);
    block.warps.resize((shape.threads + LANES - 1) / LANES);
    for (u32 first = 0; first < shape.threads; first += LANES) {
        Warp& warp = block.warps[first / LANES];
        warp.kernel = &kernel;
        warp.first_thread = first;
        warp.clock = 0;
        warp.waits = false;
        warp.live = shape.threads - first < LANES ? (1u << (shape.threads - first)) - 1 : ALL_LANES;
        warp.lanes.resize(LANES * kernel.registers, 0xa5a5a5a5a5a5a5a5);
        warp.ready.assign(kernel.registers, 0);
        warp.local.assign(LANES * kernel.local_bytes, 0xa5);
        warp.paths = {{0, -1, warp.live}};
        u32 specials[] = {first,      index % shape.columns, index / shape.columns, shape.columns,
                          shape.rows, shape.threads};
        for (int special = 0; special < SINK; special++) {
            for (int lane = 0; lane < LANES; lane++) {
                warp.lanes[LANES * special + lane] = specials[special] + (special == THREAD ? lane : 0);
            }
        }
    }
}

/// Gives one of a block's warps a turn, or lets them all pass their barrier. Tells whether the block goes on.
bool Launch::step(Block& block) {
    const size_t count = block.warps.size(), first = dice() % count;
    size_t waiting = 0;
    u32 clock = 0;
    for (size_t turn = 0; turn < count; turn++) {
        Warp& warp = block.warps[(first + turn) % count];
        if (!warp.waits && !warp.paths.empty()) {
            advance(block, warp);
            return true;
        }
        waiting += warp.waits;
        clock = std::max(clock, warp.clock);
    }
    if (waiting == 0) {
        cost.longest_block_cycles = std::max<u64>(cost.longest_block_cycles, clock);
        cost.all_block_cycles += clock;
        cost.busy_blocks += block.is_busy;
        return false;
    }
    for (Warp& warp : block.warps) {
        if (waiting < count || warp.paths.back().next != block.warps[0].paths.back().next) {
            fatal(kernel.stem + ": the warps of a block are not at the same barrier");
        }
        warp.waits = false;
        warp.clock = clock + BARRIER_CYCLES;
    }
    block.barriers++;
    return true;
}

Cost Kernel::run(Shape shape, const std::vector<u8>& arguments) const {
    static std::vector<Block> places(RESIDENT_BLOCKS);
    Launch launch{*this, shape, arguments, ++launches_so_far, blocks_so_far + 1};
    std::vector<u32> unstarted = shuffled_blocks(shape.columns * shape.rows);
    auto start_next = [&](Block& block) {
        if (unstarted.empty()) return false;
        launch.start(block, unstarted.back());
        unstarted.pop_back();
        return true;
    };
    std::vector<Block*> resident;
    for (Block& block : places) {
        if (start_next(block)) resident.push_back(&block);
    }
    while (!resident.empty()) {
        auto chosen = resident.begin() + dice() % resident.size();
        if (!launch.step(**chosen) && !start_next(**chosen)) resident.erase(chosen);
    }
    return launch.cost;
}
