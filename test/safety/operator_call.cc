#include "test/safety/operator_call.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <memory>
#include <numeric>
#include <optional>

#include "optimizer/optimizer.h"
#include "portable_ops/support/convert.h"
#include "runtime/registry.h"
#include "test/safety/exercise.h"
#include "test/safety/spelling.h"

namespace wick::fuzz {
namespace {

constexpr uint64_t kMostScratch = 16 << 20;

using Memory = std::unique_ptr<std::byte, decltype(&std::free)>;

Memory allocate(size_t size, size_t alignment) {
  void* bytes = nullptr;
  insist(posix_memalign(&bytes, alignment, size) == 0, "there is no memory for an argument");
  std::memset(bytes, 0, size);
  return {static_cast<std::byte*>(bytes), std::free};
}

// Runs the tasks in turn, as if on three threads.
class FakePool final : public ThreadPool {
 public:
  void run(Index tasks, FunctionRef<void(Index, int)> task) override {
    for (Index i = 0; i < tasks; ++i) task(i, static_cast<int>(i % size()));
  }
  int size() const override { return 3; }
};

class Call final : public ValueTable {
 public:
  // With `earlier`, the outputs have exactly the shapes that they had after that call.
  Call(const Operator& op, std::string_view spelling, const Call* earlier)
      : op_(op), rest_(spelling), earlier_(earlier) {
    for (const Parameter parameter : op.parameters) positions_.push_back(read(parameter));
  }

  Value& at(Index index) override { return values_[index]; }

  // As the executor does: prepared at the bounds, and then run at the real sizes.
  bool run() {
    char message[256] = {};
    Diagnostic error(message);
    const Arguments arguments(*this, positions_);
    if (check_arguments(op_, arguments, error) != Status::kOk) return false;
    FakePool pool;
    Needs needs({.workers = pool.size()});
    if (op_.prepare != nullptr) op_.prepare(needs, arguments);
    if (needs.scratch_bytes() + needs.kept_bytes() > kMostScratch) return false;
    for (Slot& slot : slots_) static_cast<void>(slot.tensor->resize(slot.sizes, error));

    const Memory scratch = allocate(needs.scratch_bytes(), kAlignment);
    const Memory kept = allocate(needs.kept_bytes(), kAlignment);
    std::memset(scratch.get(), 0x5b, needs.scratch_bytes());
    uint64_t random_state = 0;
    Context ctx(error, Workers(&pool), {scratch.get(), needs.scratch_bytes()}, {kept.get(), needs.kept_bytes()},
                random_state);
    if (run_operator(op_, ctx, arguments) == Status::kOk) return true;
    insist(!error.message().empty(), "an error has no message");
    return false;
  }

 private:
  struct Slot {
    std::vector<Index> sizes;
    std::vector<int32_t> bounds;
    std::vector<uint8_t> order;
    Index bytes = 0;
    Memory memory{nullptr, std::free};
    Index storage[2 * kMaxRank];
    std::optional<Tensor> tensor;
  };

  uint8_t next() {
    if (rest_.empty()) return 0;
    const auto byte = static_cast<uint8_t>(rest_.front());
    rest_.remove_prefix(1);
    return byte;
  }

  static int64_t integer(uint8_t byte) {
    const size_t large = byte - 128U;
    return large < std::size(kLargeIntegers) ? kLargeIntegers[large] : static_cast<int8_t>(byte);
  }
  static double real(uint8_t byte) { return kRealNumbers[byte % std::size(kRealNumbers)]; }

  ScalarType dtype() {
    const int number = next() % 32;
    return element_size_of(number) != 0 ? static_cast<ScalarType>(number) : ScalarType::kFloat32;
  }

  int32_t add(Value value) {
    values_.push_back(value);
    return static_cast<int32_t>(values_.size() - 1);
  }

  template <class Item, class Read>
  int32_t list(Kind kind, const Read& read_item) {
    const uint32_t count = next() % (kMostItems + 1);
    auto* items = reinterpret_cast<Item*>(lists_.emplace_back(allocate(count * sizeof(Item), 8)).get());
    std::generate_n(items, count, read_item);
    return add({kind, items, count});
  }

  int32_t read(Parameter parameter) {
    if (parameter.optional && next() % 2 == 0) return add({});
    switch (parameter.type) {
      case Parameter::kInt:
      case Parameter::kResult:
        return add(Value(Scalar(integer(next()))));
      case Parameter::kBool:
        return add(Value(Scalar(next() % 2 == 1)));
      case Parameter::kDouble:
        return add(Value(Scalar(real(next()))));
      case Parameter::kScalar: {
        const auto kind = static_cast<Kind>(next() % 4);
        return read({kind == Kind::kDouble ? Parameter::kDouble
                     : kind == Kind::kBool ? Parameter::kBool
                                           : Parameter::kInt});
      }
      case Parameter::kDtype:
        return add(Value(Scalar(static_cast<int>(dtype()))));
      case Parameter::kString:
        return list<uint8_t>(Kind::kString, [&] { return next(); });
      case Parameter::kTensor:
      case Parameter::kOutTensor:
        return add(Value(tensor(parameter.type == Parameter::kOutTensor)));
      case Parameter::kIntList:
        return list<int64_t>(Kind::kIntList, [&] { return read({Parameter::kInt}); });
      case Parameter::kDoubleList:
        return list<double>(Kind::kDoubleList, [&] { return real(next()); });
      case Parameter::kBoolList:
        return list<uint8_t>(Kind::kBoolList, [&] { return next(); });
      default: {
        const Parameter item{parameter.type == Parameter::kOutTensorList ? Parameter::kOutTensor : Parameter::kTensor,
                             parameter.type == Parameter::kOptionalTensorList};
        return list<int32_t>(Kind::kOptionalTensorList, [&] { return read(item); });
      }
    }
  }

  void read_shape(uint8_t flags, Slot& slot) {
    const int rank = next() % (kMaxRank + 1);
    std::vector<uint8_t> places(rank);
    Index elements = 1;
    for (int d = 0; d < rank; ++d) {
      const Index wanted = next() * ((flags & kLongAxis) != 0 && d == rank - 1 ? 8 : 1);
      slot.sizes.push_back(std::min(wanted, kMostElements / elements));
      elements *= std::max<Index>(slot.sizes[d], 1);
      places[d] = next();
    }
    slot.order.resize(rank);
    std::iota(slot.order.begin(), slot.order.end(), 0);
    std::stable_sort(slot.order.begin(), slot.order.end(), [&](int a, int b) { return places[a] < places[b]; });
    slot.bounds.assign(slot.sizes.begin(), slot.sizes.end());
    for (int d = 0; (flags & kRoomy) != 0 && d < rank && elements <= kMostElements; ++d) {
      slot.bounds[d] = 2 * slot.bounds[d] + 2;
      elements *= 4;
    }
  }

  Tensor& tensor(bool is_output) {
    const uint8_t flags = next();
    const Index number = std::ssize(slots_);
    Slot& slot = slots_.emplace_back();
    const ScalarType type = dtype();
    read_shape(flags, slot);
    if (is_output && earlier_ != nullptr) {
      const Shape sizes = earlier_->slots_[number].tensor->sizes();
      slot.sizes.assign(sizes.begin(), sizes.end());
      slot.bounds.assign(sizes.begin(), sizes.end());
    }
    const TensorLayout layout{type, (flags & (kDynamic | kRoomy)) != 0, slot.bounds, slot.order};
    slot.bytes = View(layout, nullptr).nbytes();
    slot.memory = allocate(slot.bytes, 8);

    Slot& other = slots_[number > 0 ? (flags >> 3 & 7) % number : 0];
    const bool overlaid = (flags & kOverlaid) != 0 && slot.bytes <= other.bytes;
    slot.tensor.emplace(layout, (overlaid ? other : slot).memory.get(), true, slot.storage);
    fill(slot, type);
    return *((flags & kRepeated) != 0 ? other : slot).tensor;
  }

  void fill(const Slot& slot, ScalarType type) {
    const Index size = element_size(type);
    alignas(16) std::byte pattern[kPatternLength * 16] = {};
    for (int i = 0; i < kPatternLength; ++i) {
      const uint8_t byte = next();
      const ops::Lane lane(type, pattern, size);
      if (type == ScalarType::kBool || !kNumbers.has(type)) {
        pattern[i * size] = std::byte{byte};  // Nothing makes a file's bools 0 or 1.
      } else {
        kIntegers.has(type) ? ops::store(lane, i, integer(byte)) : ops::store(lane, i, real(byte));
      }
    }
    for (Index at = 0; at < slot.bytes; at += kPatternLength * size) {
      std::memcpy(slot.memory.get() + at, pattern, std::min(kPatternLength * size, slot.bytes - at));
    }
  }

  const Operator& op_;
  std::string_view rest_;
  const Call* earlier_;
  std::vector<int32_t> positions_;
  std::vector<Value> values_;
  std::vector<Memory> lists_;
  std::deque<Slot> slots_;
};

// Roomy outputs let a changed argument through, and exact ones then show a write past their end.
bool call_twice(const Operator& op, std::string_view spelling) {
  Call first(op, spelling, nullptr);
  if (!first.run()) return false;
  Call(op, spelling, &first).run();
  return true;
}

}  // namespace

std::string_view arguments_of(std::string_view input) {
  return input.substr(std::min(input.find('\n'), input.size() - 1) + 1);
}

bool call_operator(std::string_view input) {
  static const std::vector<const Operator*> on_hosts = optimizer::with_tuned_operators(linked_operators());
  const std::string_view name = input.substr(0, input.find('\n'));
  const Operator* portable = find_operator(linked_operators(), name);
  if (portable == nullptr) return false;
  const Operator* tuned = find_operator(on_hosts, name);
  const bool accepted = call_twice(*portable, arguments_of(input));
  return (tuned != portable && call_twice(*tuned, arguments_of(input))) || accepted;
}

}  // namespace wick::fuzz
