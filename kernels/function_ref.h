// A reference to any callable. It lets one compiled driver serve many lambdas, with no heap.
#pragma once

#include <type_traits>
#include <utility>

namespace wick {

template <class Signature>
class FunctionRef;

// Does not own the callable, so use it as a parameter and never store it.
template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <class Callable, class = std::enable_if_t<std::is_invocable_r_v<Result, const Callable&, Arguments...>>>
  FunctionRef(const Callable& callable)
      : callable_(&callable), call_([](const void* self, Arguments... arguments) -> Result {
          return (*static_cast<const Callable*>(self))(std::forward<Arguments>(arguments)...);
        }) {}

  Result operator()(Arguments... arguments) const { return call_(callable_, std::forward<Arguments>(arguments)...); }

 private:
  const void* callable_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace wick
