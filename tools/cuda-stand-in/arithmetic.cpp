// What the instructions compute, bit for bit as on a card. Approximate ones and other roundings are not known.
#include <bit>
#include <cmath>
#include <limits>
#include <map>

#include "instruction.h"

namespace {

template <class T>
constexpr bool IS_FLOAT = std::is_floating_point_v<T>;
template <class T>
constexpr u32 BITS = 8 * sizeof(T);

/// The value in a lane of a register.
template <class T>
T as(u64 bits) {
    if constexpr (std::is_same_v<T, float>) return std::bit_cast<float>(u32(bits));
    if constexpr (std::is_same_v<T, double>) return std::bit_cast<double>(bits);
    return T(bits);
}

/// The reverse. A card's arithmetic gives one NaN in single precision, whatever went in.
template <class T>
u64 bits(T value) {
    if constexpr (std::is_same_v<T, float>) return value != value ? 0x7fffffff : std::bit_cast<u32>(value);
    if constexpr (std::is_same_v<T, double>) return std::bit_cast<u64>(value);
    return u64(value);
}

/// Calls `choose` with a value of a type such as `s32`.
template <class Choose>
auto with_type(const std::string& type, Choose choose) {
    bool is_signed = type[0] == 's';
    int size = std::stoi(type.substr(1));
    if (type[0] == 'f') return size == 32 ? choose(float()) : choose(double());
    if (size == 8) return is_signed ? choose(int8_t()) : choose(u8());
    if (size == 16) return is_signed ? choose(int16_t()) : choose(u16());
    if (size == 32) return is_signed ? choose(int32_t()) : choose(u32());
    return is_signed ? choose(i64()) : choose(u64());
}

template <class T, class Formula>
Compute lanewise(Formula) {
    return [](Warp& warp, const Instruction& in, u32 mask) {
        const u64 *a = warp.get(in, 1), *b = warp.get(in, 2), *c = warp.get(in, 3);
        u64* out = warp.out(in);
        each_lane(mask, [&](int lane) { out[lane] = bits(Formula()(as<T>(a[lane]), as<T>(b[lane]), as<T>(c[lane]))); });
    };
}

/// The instruction for a formula in the operands `a`, `b` and `c`, of type `T`. Missing ones read as rubbish.
#define OF(T, ...) \
    lanewise<T>([]([[maybe_unused]] T a, [[maybe_unused]] T b, [[maybe_unused]] T c) { return __VA_ARGS__; })

void set_predicate(u64* predicate, u32 value, u32 mask) { *predicate = (*predicate & ~mask) | (value & mask); }

/// The instruction for a formula in the predicates `a` and `b`, which is applied to all lanes at once.
#define OF_PREDICATES(...)                                               \
    +[](Warp& warp, const Instruction& in, u32 mask) {                   \
        [[maybe_unused]] u32 a = *warp.get(in, 1), b = *warp.get(in, 2); \
        set_predicate(warp.out(in), __VA_ARGS__, mask);                  \
    }

enum Outcome : u32 { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

/// The outcomes that make a comparison such as `leu` true.
u32 outcomes_of(const std::string& comparison) {
    static const std::map<std::string, u32> ORDERED = {{"lt", LESS},
                                                       {"le", LESS | EQUAL},
                                                       {"gt", GREATER},
                                                       {"ge", GREATER | EQUAL},
                                                       {"lo", LESS},
                                                       {"ls", LESS | EQUAL},
                                                       {"hi", GREATER},
                                                       {"hs", GREATER | EQUAL},
                                                       {"eq", EQUAL},
                                                       {"ne", LESS | GREATER},
                                                       {"num", LESS | EQUAL | GREATER}};
    if (comparison == "nan") return UNORDERED;
    return comparison.ends_with('u') ? ORDERED.at(comparison.substr(0, 2)) | UNORDERED : ORDERED.at(comparison);
}

/// The variant has the outcomes that count.
template <class T>
void compare(Warp& warp, const Instruction& in, u32 mask) {
    const u64 *a = warp.get(in, 1), *b = warp.get(in, 2);
    const u32 outcomes = in.variant;
    u32 result = 0;
    each_lane(mask, [&](int lane) {
        T x = as<T>(a[lane]), y = as<T>(b[lane]);
        u32 outcome = x < y ? LESS : x == y ? EQUAL : x > y ? GREATER : UNORDERED;
        result |= u32((outcomes & outcome) != 0) << lane;
    });
    set_predicate(warp.out(in), result, mask);
}

/// `direction` is the middle letter of `rzi`, `rmi`, `rpi` or `rni`, or 0 for no rounding.
template <class T>
T rounded(T x, u32 direction) {
    if (direction == 'z') return std::trunc(x);
    if (direction == 'm') return std::floor(x);
    if (direction == 'p') return std::ceil(x);
    return direction == 'n' ? std::nearbyint(x) : x;
}

template <class To, class From>
To saturated(From x) {
    using Limits = std::numeric_limits<To>;
    if (x != x) return sizeof(From) == 8 || sizeof(To) == 8 ? To(1ull << (BITS<To> - 1)) : 0;
    return x <= From(Limits::min()) ? Limits::min() : x >= From(Limits::max()) ? Limits::max() : To(x);
}

/// The variant is the direction of rounding.
template <class To, class From>
void convert(Warp& warp, const Instruction& in, u32 mask) {
    const u64* from = warp.get(in, 1);
    u64* out = warp.out(in);
    each_lane(mask, [&](int lane) {
        From x = as<From>(from[lane]);
        if constexpr (IS_FLOAT<From>) x = rounded(x, in.variant);
        if constexpr (IS_FLOAT<From> && !IS_FLOAT<To>) {
            out[lane] = saturated<To>(x);
        } else {
            out[lane] = bits(To(x));
        }
    });
}

template <class T>
Compute of_floats(const std::string& name) {
    if (name == "add") return OF(T, a + b);
    if (name == "sub") return OF(T, a - b);
    if (name == "mul") return OF(T, a * b);
    if (name == "div") return OF(T, a / b);
    if (name == "rcp") return OF(T, 1 / a);
    if (name == "fma") return OF(T, std::fma(a, b, c));
    if (name == "sqrt") return OF(T, std::sqrt(a));
    if (name == "neg") return OF(T, -a);
    if (name == "abs") return OF(T, std::fabs(a));
    if (name == "copysign") return OF(T, std::copysign(b, a));
    // A NaN loses to a number, and -0 is less than 0.
    if (name == "min") return OF(T, a != a || b < a || (a == b && std::signbit(b)) ? b : a);
    if (name == "max") return OF(T, a != a || b > a || (a == b && std::signbit(a)) ? b : a);
    return nullptr;
}

template <class U>
U reversed(U value) {
    U result = 0;
    for (u32 bit = 0; bit < BITS<U>; bit++) result |= (value >> bit & 1) << (BITS<U> - 1 - bit);
    return result;
}

/// Where the upper bits of the operands cannot reach the lower bits of the result, it works on whole lanes.
template <class T>
Compute of_integers(const Opcode& opcode) {
    using U = std::make_unsigned_t<T>;
    using Wide = std::conditional_t<std::is_signed_v<T>, __int128, unsigned __int128>;
    const std::string& name = opcode.name();
    if (name == "add") return OF(u64, a + b);
    if (name == "sub") return OF(u64, a - b);
    if (name == "and") return OF(u64, a & b);
    if (name == "or") return OF(u64, a | b);
    if (name == "xor") return OF(u64, a ^ b);
    if (name == "not") return OF(u64, ~a);
    if (name == "neg") return OF(u64, -a);
    if (name == "mul" && opcode.has("hi")) return OF(T, u64(Wide(a) * b >> BITS<T>));
    if (name == "mul") return OF(T, u64(a) * u64(b));
    if (name == "mad" && !opcode.has("hi")) return OF(u64, u64(T(a)) * u64(T(b)) + c);
    if (name == "div") return OF(T, b == 0 ? T(-1) : T(a / b));
    if (name == "rem") return OF(T, b == 0 ? T(-1) : T(a % b));
    if (name == "abs") return OF(T, std::max<T>(a, -u64(a)));
    if (name == "min") return OF(T, std::min(a, b));
    if (name == "max") return OF(T, std::max(a, b));
    // A shift by the width or more moves all the bits out.
    if (name == "shl") return OF(u64, u32(b) < 64 ? a << u32(b) : 0);
    if (name == "shr") return OF(u64, T(T(a) >> std::min(u32(b), BITS<T> - 1) >> (u32(b) >= BITS<T>)));
    if (name == "popc") return OF(U, std::popcount(a));
    if (name == "clz") return OF(U, std::countl_zero(a));
    if (name == "brev") return OF(U, reversed(a));
    if (name == "bfind" && std::is_unsigned_v<T>) {
        return opcode.has("shiftamt") ? OF(U, a ? std::countl_zero(a) : -1) : OF(U, int(std::bit_width(a)) - 1);
    }
    if (name == "bfe") return OF(u64, T(T(a << (BITS<T> - u8(b) - u8(c))) >> (BITS<T> - u8(c))));
    return nullptr;
}

Compute of_predicates(const std::string& name) {
    if (name == "mov") return OF_PREDICATES(a);
    if (name == "not") return OF_PREDICATES(~a);
    if (name == "and") return OF_PREDICATES(a & b);
    if (name == "or") return OF_PREDICATES(a | b);
    if (name == "xor") return OF_PREDICATES(a ^ b);
    return nullptr;
}

void select(Warp& warp, const Instruction& in, u32 mask) {
    const u64 *a = warp.get(in, 1), *b = warp.get(in, 2);
    const u64 takes_a = *warp.get(in, 3);
    u64* out = warp.out(in);
    each_lane(mask, [&](int lane) { out[lane] = takes_a >> lane & 1 ? a[lane] : b[lane]; });
}

void insert_bits(Warp& warp, const Instruction& in, u32 mask) {
    each_lane(mask, [&](int lane) {
        u8 place = warp.get(in, 3)[lane], length = warp.get(in, 4)[lane];
        u64 field = ((1ull << length) - 1) << place;
        warp.out(in)[lane] = (warp.get(in, 2)[lane] & ~field) | (warp.get(in, 1)[lane] << place & field);
    });
}

/// Each four bits of `choices` pick one of eight bytes, or its sign.
u32 permuted(u64 bytes, u32 choices) {
    u32 result = 0;
    for (int place = 0; place < 4; place++) {
        u32 choice = choices >> 4 * place;
        u8 byte = bytes >> 8 * (choice & 7);
        result |= u32(choice & 8 ? u8(int8_t(byte) >> 7) : byte) << 8 * place;
    }
    return result;
}

/// The variant is the number of bits in each half.
void unpack(Warp& warp, const Instruction& in, u32 mask) {
    each_lane(mask, [&](int lane) {
        u64 whole = warp.get(in, 2)[lane];
        warp.out(in, 0)[lane] = whole;
        warp.out(in, 1)[lane] = whole >> in.variant;
    });
}

void shuffle_up(Warp& warp, const Instruction& in, u32 mask) {
    const u64 *given = warp.get(in, in.results), *step = warp.get(in, in.results + 1);
    const u32 members = *warp.get(in, in.results + 3);
    if (mask != ALL_LANES || members != ALL_LANES) fatal(warp.kernel->stem + ": only part of a warp is in a shuffle");
    for (int lane = LANES - 1; lane >= 0; lane--) {
        warp.out(in)[lane] = given[lane >= int(step[lane]) ? lane - u32(step[lane]) : lane];
    }
    if (in.results == 2) *warp.out(in, 1) = ALL_LANES << u32(*step);
}

void active_mask(Warp& warp, const Instruction& in, u32 mask) {
    each_lane(mask, [&](int lane) { warp.out(in)[lane] = mask; });
}

void set_cycles(const Opcode& opcode, Instruction& in) {
    const std::string &name = opcode.name(), &type = opcode.type();
    if (name == "mov" || name == "cvta") in.issue = in.latency = 0;
    if (name == "shfl") in.latency = 25;
    if (type == "f64") {
        in.issue *= 2;
        in.latency *= 2;
    }
    if (name == "div" || name == "rem" || name == "sqrt" || name == "rcp") {
        in.issue = type == "f32" ? 9 : type.ends_with("32") ? 18 : 32;
        in.latency = type == "f32" ? 50 : 120;
    }
}

}  // namespace

Compute choose_compute(const Opcode& opcode, Instruction& in, bool first_operand_is_list) {
    const std::string &name = opcode.name(), &type = opcode.type();
    for (const char* unknown : {"approx", "ftz", "full", "sat", "rz", "rm", "rp", "cc", "NaN"}) {
        if (opcode.has(unknown)) return nullptr;
    }
    set_cycles(opcode, in);
    in.results = 1;
    if (type == "pred") return of_predicates(name);
    if (name == "mov" && in.count == 3 && first_operand_is_list) {
        in.results = 2;
        in.variant = type == "b64" ? 32 : 16;
        return unpack;
    }
    if (name == "mov" && in.count == 3) return type == "b64" ? OF(u32, a | u64(b) << 32) : OF(u16, a | u32(b) << 16);
    if (name == "mov" && in.count == 2) return OF(u64, a);
    // The decoder has added the start of the space as an operand.
    if (name == "cvta") return opcode.has("to") ? OF(u64, a - b) : OF(u64, a + b);
    if (name == "selp") return select;
    if (name == "bfi") return insert_bits;
    if (name == "activemask") return active_mask;
    if (name == "shfl" && opcode.has("up")) {
        in.results = in.count - 4;
        return shuffle_up;
    }
    if (name == "prmt" && opcode.parts.size() == 2) return OF(u32, permuted(a | u64(b) << 32, c));
    if (name == "shf" && opcode.has("wrap")) {
        return opcode.has("l") ? OF(u32, (a | u64(b) << 32) << c % 32 >> 32) : OF(u32, (a | u64(b) << 32) >> c % 32);
    }
    if (name == "setp" && opcode.parts.size() == 3 && in.count == 3) {
        in.variant = outcomes_of(opcode.parts[1]);
        return with_type(type, []<class T>(T) -> Compute { return compare<T>; });
    }
    if (name == "cvt") {
        const std::string& rounding = opcode.parts[1];
        in.variant = rounding.size() == 3 && rounding[2] == 'i' ? rounding[1] : 0;
        return with_type(opcode.parts[opcode.parts.size() - 2], [&]<class To>(To) {
            return with_type(type, []<class From>(From) -> Compute { return convert<To, From>; });
        });
    }
    if (!isdigit(type[1]) || in.count > 4) return nullptr;
    return with_type(type, [&]<class T>(T) -> Compute {
        if constexpr (IS_FLOAT<T>) {
            return of_floats<T>(name);
        } else if constexpr (sizeof(T) > 1) {
            return of_integers<T>(opcode);
        }
        return nullptr;
    });
}

Combine choose_combine(const Opcode& opcode) {
    return with_type(opcode.type(), [&]<class T>(T) -> Combine {
        // The order of a sum of floats would change its bits.
        if (IS_FLOAT<T>) return nullptr;
        if (opcode.has("add")) return [](u64 a, u64 b) { return a + b; };
        if (opcode.has("and")) return [](u64 a, u64 b) { return a & b; };
        if (opcode.has("or")) return [](u64 a, u64 b) { return a | b; };
        if (opcode.has("min")) return [](u64 a, u64 b) { return u64(std::min(T(a), T(b))); };
        if (opcode.has("max")) return [](u64 a, u64 b) { return u64(std::max(T(a), T(b))); };
        return nullptr;
    });
}
