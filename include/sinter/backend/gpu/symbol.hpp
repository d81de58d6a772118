#pragma once

// Calling an elementwise op on symbols writes its arithmetic as device source.

#include <mutex>
#include <set>
#include <span>

#include <sinter/backend/gpu/code.hpp>
#include <sinter/math/symbolic.hpp>
#include <sinter/ops/elementwise.hpp>

namespace sinter::gpu {

/// A variable of some function, or a literal, which belongs to none. Ops copy their operands freely, so its
/// text is kept in a table. The same few names serve every function, which keeps that small.
struct Term {
  SINTER_COLD Term(Code* in, const std::string& spelled) : code(in) {
    static std::mutex mutex;
    static std::set<std::string> texts;
    const std::scoped_lock lock(mutex);
    text = texts.insert(spelled).first->c_str();
  }

  Code* code;
  const char* text = nullptr;
};

/// Applies a pattern to at most three terms.
SINTER_COLD SINTER_NOINLINE inline Term combine(Element result, const char* pattern,
                                                std::initializer_list<Term> terms) {
  Code* code = nullptr;
  const char* texts[3] = {"", "", ""};
  const char** next = texts;
  for (const Term& term : terms) {
    if (term.code != nullptr) code = term.code;
    *next++ = term.text;
  }
  const std::string text = fill(pattern, {texts[0], texts[1], texts[2]});
  if (code == nullptr) return {nullptr, fill("(($0)($1))", {value_type(result), text})};
  return {code, code->let(value_type(result), "$0", {text})};
}

}  // namespace sinter::gpu

namespace sinter::math {

/// It has the operators of a pack, and `%`. Integers wrap.
template <class T>
class Symbol {
 public:
  Symbol() : Symbol(T{}) {}
  template <Scalar Number>
  Symbol(Number value) : term_{nullptr, gpu::literal(static_cast<T>(value))} {}
  explicit Symbol(gpu::Term term) : term_(term) {}

  operator const gpu::Term&() const { return term_; }

  static Symbol of(const char* pattern, std::initializer_list<gpu::Term> terms) {
    return Symbol(gpu::combine(element_of<T>, pattern, terms));
  }

  static Symbol converted(const gpu::Term& from) {
    return of(std::same_as<T, bool> ? "$0 != 0" : pick("(float)$0", "(int)$0", "(i64)$0"), {from});
  }

#define SINTER_OPERATOR(Result, op, pattern) \
  friend auto operator op(const Symbol& a, const Symbol& b) { return Result::of(pattern, {a, b}); }
#define SINTER_ARITHMETIC(op, pattern) \
  SINTER_OPERATOR(Symbol, op, pattern) \
  friend Symbol& operator op##=(Symbol & a, const Symbol & b) { return a = a op b; }
#define SINTER_WRAPPING(op) \
  SINTER_ARITHMETIC(        \
      op, pick("$0 " #op " $1", "(int)((u32)$0 " #op " (u32)$1)", "(i64)((u64)$0 " #op " (u64)$1)"))
#define SINTER_TEST(op) SINTER_OPERATOR(Truth, op, "$0 " #op " $1")

  using Truth = Symbol<decltype(T{} == T{})>;

  SINTER_WRAPPING(+)
  SINTER_WRAPPING(-)
  SINTER_WRAPPING(*)
  SINTER_ARITHMETIC(/, "$0 / $1")
  SINTER_ARITHMETIC(%, "$0 % $1")
  SINTER_TEST(<)
  SINTER_TEST(<=)
  SINTER_TEST(>)
  SINTER_TEST(>=)
  SINTER_TEST(==)
  SINTER_TEST(!=)
  SINTER_TEST(&&)
  SINTER_TEST(||)

#undef SINTER_TEST
#undef SINTER_WRAPPING
#undef SINTER_ARITHMETIC
#undef SINTER_OPERATOR

  friend Symbol operator-(const Symbol& x) { return of(pick("-$0", "(int)-(u32)$0", "(i64)-(u64)$0"), {x}); }
  friend auto operator!(const Symbol& x) { return Truth::of("!$0", {x}); }

 private:
  static constexpr const char* pick(const char* real, const char* narrow, const char* wide) {
    return element_of<T> == Element::f32 ? real : element_of<T> == Element::i64 ? wide : narrow;
  }

  gpu::Term term_;
};

}  // namespace sinter::math

namespace sinter::gpu {

/// Writes an op's statements, and returns the name of its result. `element` is that of the last operand.
using Speller = std::string (*)(Code&, const Attributes&, Element element, const std::string* operands);

namespace detail {

template <class T, class Op, int... Is>
SINTER_COLD std::string spell_as(const Op& op, Code& code, const std::string* operands,
                                 Indices<Is...> /*all*/) {
  static_assert(
      std::is_invocable_v<const Op&, math::Symbol<ops::detail::Argument<Op, T, Is>>...>,
      "sinter: on a GPU, an elementwise op needs a call operator with `auto` operands; or specialise "
      "sinter::partition to keep its kernels on the CPU");
  const auto result = op(math::Symbol<ops::detail::Argument<Op, T, Is>>(Term{&code, operands[Is]})...);
  using Number = math::NumberOf<std::remove_const_t<decltype(result)>>;
  using Result = math::Symbol<std::conditional_t<ElementType<Number>, Number, T>>;
  return static_cast<const Term&>(Result(result)).text;
}

}  // namespace detail

template <class Op>
SINTER_COLD std::string spell(Code& code, const Attributes& attributes, [[maybe_unused]] Element element,
                              const std::string* operands) {
  using ops::Signature;
  constexpr Signature signature = ops::signature_of<Op>;
  constexpr IndicesBelow<ops::arity_of<Op>> all;
  const Op op = op_from<Op>(attributes);
  if constexpr (signature != Signature::real && signature != Signature::logical) {
    if (element == Element::i32) return detail::spell_as<std::int32_t>(op, code, operands, all);
    if (element == Element::i64) return detail::spell_as<std::int64_t>(op, code, operands, all);
    if constexpr (signature != Signature::numeric)
      if (element == Element::boolean) return detail::spell_as<bool>(op, code, operands, all);
  }
  return detail::spell_as<std::conditional_t<signature == Signature::logical, bool, float>>(op, code,
                                                                                            operands, all);
}

/// Applies a built-in op of two operands.
SINTER_COLD inline std::string apply(Speller op, Code& code, Element element, Piece a, Piece b) {
  const std::string operands[] = {a.str(), b.str()};
  return op(code, {}, element, operands);
}

struct Spelling {
  Hash op = 0;
  Speller speller = nullptr;  ///< Null unless the op is elementwise.
};

using Spellings = std::span<const Spelling>;

template <class Op>
constexpr Spelling spelling_of() {
  if constexpr (kind_of<Op> == OpKind::elementwise) {
    return {op_id<Op>, spell<Op>};
  } else {
    return {};
  }
}

template <class... Ops>
Spellings spellings_of(TypeList<Ops...> /*ops*/) {
  static constexpr Spelling table[] = {Spelling{}, spelling_of<Ops>()...};
  return table;
}

}  // namespace sinter::gpu
