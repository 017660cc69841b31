// Reads the part of PTX that NVRTC makes of these kernels. Anything else is refused by name.
#include <map>

#include "instruction.h"

namespace {

using Words = std::vector<std::string>;

Words split(const std::string& text, const char* separators) {
    Words words;
    size_t start = text.find_first_not_of(separators);
    while (start != std::string::npos) {
        size_t end = text.find_first_of(separators, start);
        words.push_back(text.substr(start, end - start));
        start = text.find_first_not_of(separators, end);
    }
    return words;
}

bool is_among(const std::string& word, const Words& words) { return std::ranges::count(words, word); }

/// Fills in a load, store or atomic operation, and tells whether it is known.
bool decode_access(const Opcode& opcode, Instruction& in) {
    in.kind = opcode.name() == "ld" ? Kind::LOAD : opcode.name() == "st" ? Kind::STORE : Kind::ATOMIC;
    in.results = in.kind == Kind::LOAD ? in.count - 1 : in.kind == Kind::ATOMIC;
    // PTX has the address behind the results.
    std::rotate(in.operands, in.operands + in.results, in.operands + in.results + 1);
    in.space = opcode.space();
    in.width = std::stoi(opcode.type().substr(1)) / 8;
    in.is_signed = opcode.type()[0] == 's';
    in.is_volatile = opcode.has("volatile") || opcode.has("relaxed");
    in.read_only = opcode.has("nc");
    in.issue = in.space != PARAM;
    if (in.kind != Kind::ATOMIC || opcode.has("exch")) return true;
    in.combine = choose_combine(opcode);
    return in.combine;
}

class Decoder {
public:
    explicit Decoder(Kernel& kernel) : kernel(kernel) {}

    void read_line(const std::string& line, int number) {
        Words words = split(line, " \t{}()");
        if (words.empty()) return;
        if (words[0].back() == ':') {
            labels[words[0].substr(0, words[0].size() - 1)] = kernel.code.size();
        } else if (words[0][0] == '.' && words[0] != ".reg") {
            read_directive(line);
        } else {
            for (const std::string& statement : split(line, ";")) read_statement(statement, number);
        }
    }

    void finish() {
        for (auto& [at, label] : jumps) kernel.code[at].target = labels.at(label);
        find_meetings(kernel.code);
        kernel.registers = registers.size();
    }

private:
    Kernel& kernel;
    std::map<std::string, int> registers = {{"%tid.x", THREAD},
                                            {"%ctaid.x", BLOCK_X},
                                            {"%ctaid.y", BLOCK_Y},
                                            {"%nctaid.x", COLUMNS},
                                            {"%nctaid.y", ROWS},
                                            {"%ntid.x", THREADS},
                                            {"_", SINK}};
    /// The names that stand for a number. Those of variables are their offsets in their space.
    std::map<std::string, u64> symbols = {
        {"%ctaid.z", 0}, {"%nctaid.z", 1}, {"%tid.y", 0}, {"%tid.z", 0}, {"WARP_SZ", LANES}};
    std::map<u64, int> constants;
    std::map<std::string, int> labels;
    std::vector<std::pair<int, std::string>> jumps;

    int constant(u64 value) {
        auto [known, is_new] = constants.emplace(value, ~int(constants.size()));
        if (is_new) kernel.constants.insert(kernel.constants.end(), LANES, value);
        return known->second;
    }

    int operand(const std::string& word) {
        if (symbols.count(word)) return constant(symbols[word]);
        if (word.starts_with("0f") || word.starts_with("0d")) return constant(std::stoull(word.substr(2), nullptr, 16));
        if (isdigit(word[0]) || word[0] == '-') return constant(std::stoull(word, nullptr, 0));
        bool is_symbol = word.find('.') != std::string::npos || word[0] == '_';
        if (is_symbol && !registers.count(word)) fatal(kernel.stem + ": unknown symbol " + word);
        return registers.emplace(word, registers.size()).first->second;
    }

    void read_directive(const std::string& line) {
        Words words = split(line, " \t,;[]()");
        if (auto entry = std::ranges::find(words, ".entry"); entry != words.end()) {
            kernel.name = entry[1];
        } else if (words[0] == ".maxntid") {
            kernel.most_threads = std::stoi(words[1]);
        } else if (words[0] == ".local") {  // .local .align 4 .b8 NAME[BYTES]
            symbols[words[4]] = 0;
            kernel.local_bytes = std::stoi(words[5]);
        } else if (words[0] == ".extern" && words[1] == ".shared") {  // .extern .shared .align 4 .b8 NAME[]
            symbols[words[5]] = 0;
        } else if (words[0] == ".param") {  // ends with NAME for a buffer, and else with NAME[BYTES]
            bool is_array = line.find('[') != std::string::npos;
            u32 size = is_array ? std::stoi(words.back()) : 8;
            symbols[words[words.size() - 1 - is_array]] = kernel.parameter_bytes;
            kernel.parameters.push_back({kernel.parameter_bytes, size});
            kernel.parameter_bytes += size;
        } else if (!is_among(words[0],
                             {".global", ".version", ".target", ".address_size", ".pragma", ".minnctapersm"})) {
            fatal(kernel.stem + ": unknown directive: " + line);
        }
    }

    void read_statement(std::string text, int line) {
        Instruction in;
        in.line = line;
        if (size_t plus = text.find('+'); plus != std::string::npos) {  // as in [%rd1+8]
            in.offset = std::stoll(text.substr(plus + 1));
            text.erase(plus, text.find(']') - plus);
        }
        Words words = split(text, " \t,{}[]|");
        if (words.empty() || words[0] == ".reg") return;
        if (words[0][0] == '@') {
            in.guard_negated = words[0][1] == '!';
            in.guard = operand(words[0].substr(1 + in.guard_negated));
            words.erase(words.begin());
        }
        // A reduction is an atomic operation whose result nobody wants.
        if (words[0].starts_with("red.")) {
            words[0].replace(0, 3, "atom");
            words.insert(words.begin() + 1, "_");
        }
        Opcode opcode{split(words[0], ".")};
        words.erase(words.begin());
        if (!decode(opcode, words, text.find('{') < text.find(','), in)) {
            fatal(kernel.stem + ".ptx:" + std::to_string(line) + ": unknown instruction: " + text);
        }
        kernel.code.push_back(in);
    }

    /// Fills in an instruction, and tells whether it is known.
    bool decode(const Opcode& opcode, const Words& operands, bool first_operand_is_list, Instruction& in) {
        const std::string& name = opcode.name();
        if (name == "bra") {
            in.kind = Kind::BRANCH;
            jumps.emplace_back(kernel.code.size(), operands[0]);
        } else if (name == "ret") {
            in.kind = Kind::EXIT;
        } else if (name == "membar" || name == "fence") {
            in.kind = Kind::FENCE;
        } else if ((name == "bar" || name == "barrier") && opcode.parts[1] == "sync") {
            in.kind = Kind::BARRIER;
        }
        if (in.kind != Kind::COMPUTE) return true;

        if (operands.size() > std::size(in.operands)) return false;
        for (const std::string& word : operands) in.operands[in.count++] = operand(word);
        if (is_among(name, {"ld", "st", "atom"})) return decode_access(opcode, in);
        if (name == "cvta") in.operands[2] = constant(opcode.space() << OFFSET_BITS);
        // A constant predicate holds for all lanes.
        if (name == "mov" && opcode.type() == "pred" && in.operands[1] < 0) {
            in.operands[1] = constant(kernel.constants[LANES * ~in.operands[1]] ? ALL_LANES : 0);
        }
        in.compute = choose_compute(opcode, in, first_operand_is_list);
        return in.compute;
    }
};

}  // namespace

Kernel::Kernel(const std::string& stem) : stem(stem) {
    Decoder decoder(*this);
    std::istringstream lines(read_file(stem + ".ptx"));
    std::string line;
    for (int number = 1; getline(lines, line); number++) decoder.read_line(line.substr(0, line.find("//")), number);
    if (code.empty()) fatal("no PTX at " + stem);
    decoder.finish();
}

Kernel::~Kernel() = default;
