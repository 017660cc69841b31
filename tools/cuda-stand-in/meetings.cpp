// Where the two paths of a branch meet again: its immediate post-dominator, by the method of Cooper, Harvey and
// Kennedy.
#include <utility>

#include "instruction.h"

namespace {

/// For each instruction, some others. One more node stands for the end of the kernel.
using Graph = std::vector<std::vector<int>>;

Graph successors(const std::vector<Instruction>& code) {
    const int end = code.size();
    Graph later(end + 1);
    for (int at = 0; at < end; at++) {
        bool leaves = code[at].kind == Kind::BRANCH || code[at].kind == Kind::EXIT;
        if (leaves) later[at].push_back(code[at].kind == Kind::EXIT ? end : code[at].target);
        if (!leaves || code[at].guard >= 0) later[at].push_back(at + 1);
    }
    return later;
}

/// The nodes in the order in which a depth-first search backwards from the end leaves them.
std::vector<int> postorder_from_end(const Graph& later) {
    const int end = later.size() - 1;
    Graph earlier(end + 1);
    for (int at = 0; at < end; at++) {
        for (int next : later[at]) earlier[next].push_back(at);
    }
    std::vector<int> order, stack = {end};
    std::vector<char> is_seen(end + 1);
    while (!stack.empty()) {
        std::vector<int>& open = earlier[stack.back()];
        if (open.empty()) {
            order.push_back(stack.back());
            stack.pop_back();
            continue;
        }
        int at = open.back();
        open.pop_back();
        if (!std::exchange(is_seen[at], true)) stack.push_back(at);
    }
    return order;
}

}  // namespace

void find_meetings(std::vector<Instruction>& code) {
    const int end = code.size();
    const Graph later = successors(code);
    const std::vector<int> order = postorder_from_end(later);
    std::vector<int> rank(end + 1, -1), meeting(end + 1, -1);
    for (size_t place = 0; place < order.size(); place++) rank[order[place]] = place;
    meeting[end] = end;

    auto first_common = [&](int a, int b) {
        while (a != b) {
            int& behind = rank[a] < rank[b] ? a : b;
            behind = meeting[behind];
        }
        return a;
    };
    for (bool changes = true; std::exchange(changes, false);) {
        for (auto at = order.rbegin() + 1; at != order.rend(); at++) {
            int common = -1;
            for (int next : later[*at]) {
                if (meeting[next] >= 0) common = common < 0 ? next : first_common(common, next);
            }
            changes |= std::exchange(meeting[*at], common) != common;
        }
    }
    for (int at = 0; at < end; at++) code[at].meeting = meeting[at];
}
