// Declares a tuned operator that leaves some calls, the invalid ones included, to the portable one of the same name:
//
//   WICK_PORTABLE_RECORD(mm);
//   WICK_TUNED_OP(tuned_mm, "aten::mm.out", wickop_mm, mm, prepare_mm);
//
// Its library lists the portable one under `builds_on`, which keeps that out of the tuned table.
#pragma once

#include "runtime/operator.h"

namespace wick::tuned {

// What a tuned function returns, before it writes anything, for a call that it does not take.
inline constexpr Status kDeclined = Status::kUnsupported;

template <const Operator& kPortable, auto kFunction, auto kPrepare = nullptr>
struct WithFallback {
  static constexpr Operator kTuned = make_operator<kFunction, kPrepare>({});

  static Status run(Context& ctx, const Arguments& arguments) {
    Context attempt = ctx;
    const Status status = kTuned.run(attempt, arguments);
    return status == kDeclined ? kPortable.run(ctx, arguments) : status;
  }

  static void prepare(Needs& needs, const Arguments& arguments) {
    for (const Operator* op : {&kPortable, &kTuned}) {
      if (op->prepare != nullptr) op->prepare(needs, arguments);
    }
  }

  static constexpr Operator named(std::string_view name) { return {name, kTuned.parameters, run, prepare}; }
};

}  // namespace wick::tuned

#define WICK_PORTABLE_RECORD(id) extern "C" const ::wick::Operator wickop_##id

// Takes: id, name, the portable record, function[, prepare].
#define WICK_TUNED_OP(id, name, ...) WICK_OP_RECORD(id) = ::wick::tuned::WithFallback<__VA_ARGS__>::named(name)
