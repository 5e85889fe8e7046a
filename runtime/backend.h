// The interface to backends, which run the parts of a program that were delegated at export.
#pragma once

#include <string_view>

#include "runtime/context.h"
#include "runtime/plan.h"
#include "runtime/status.h"
#include "runtime/value.h"

namespace wick {

// A backend may read this far past the end of a planned or unplanned tensor. Constants have no such margin.
inline constexpr uint32_t kSpareBytes = 16;

// One loaded payload.
class Delegate {
 public:
  // The arguments are the payload's inputs and then its outputs. Their kinds are not checked, and moves may change
  // which tensors they are between calls. Only `ctx.error` and `ctx.workers` are of use.
  virtual Status run(Context& ctx, const Arguments& arguments) = 0;
  // Called once, when the method is unloaded.
  virtual void release() = 0;

 protected:
  ~Delegate() = default;
};

// Belongs to one Instance, and holds what the delegates of its methods share.
class Backend {
 public:
  virtual std::string_view id() const = 0;
  // How many of a call's arguments the payload reads; it writes the rest. The file does not say, and finding a method's
  // state and optimizing it both depend on that.
  virtual Status count_inputs(const DelegateSpec& spec, Index& count, Diagnostic& error) const = 0;
  // `method` only tells methods apart: the delegates of one never run at once, while those of two may. Loads never
  // overlap each other, but other methods may be running.
  virtual Status load(const DelegateSpec& spec, const void* method, Delegate*& delegate, Diagnostic& error) = 0;

 protected:
  ~Backend() = default;
};

}  // namespace wick
