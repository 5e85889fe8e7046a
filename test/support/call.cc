#include "test/support/call.h"

#include <numeric>
#include <random>

#include "portable_ops/support/copy.h"
#include "runtime/registry.h"

namespace wick::test {
namespace {

// Hands out tasks backwards and to changing workers, which shows reliance on order or on one worker's memory.
class FakePool final : public ThreadPool {
 public:
  void run(Index tasks, FunctionRef<void(Index, int)> task) override {
    for (Index i = tasks - 1; i >= 0; --i) task(i, static_cast<int>(i % size()));
  }
  int size() const override { return 3; }
};

class Table final : public ValueTable {
 public:
  Value& at(Index index) override { return values_[index]; }

  int32_t add(const Argument& argument) {
    const Value value = std::visit([this](const auto& content) { return box(content); }, argument);
    values_.push_back(value);
    return static_cast<int32_t>(values_.size() - 1);
  }

 private:
  template <class T>
  Value list(Kind kind, std::vector<T> items) {
    const auto kept = std::make_shared<std::vector<T>>(std::move(items));
    lists_.push_back(kept);
    return {kind, kept->data(), static_cast<uint32_t>(kept->size())};
  }

  static Value box(std::nullopt_t) { return {}; }
  static Value box(bool flag) { return Value(Scalar(flag)); }
  static Value box(int64_t integer) { return Value(Scalar(integer)); }
  static Value box(double real) { return Value(Scalar(real)); }
  static Value box(Scalar* /*result*/) { return Value(Scalar(0)); }
  static Value box(ScalarType dtype) { return Value(Scalar(static_cast<int>(dtype))); }
  static Value box(const std::string& text) { return {Kind::kString, text.data(), static_cast<uint32_t>(text.size())}; }
  static Value box(const Array& array) { return Value(array.tensor()); }
  Value box(const std::vector<double>& items) { return list(Kind::kDoubleList, items); }
  Value box(const std::vector<bool>& items) {
    return list(Kind::kBoolList, std::vector<uint8_t>(items.begin(), items.end()));
  }
  Value box(const Ints& items) {
    Ints positions;
    for (const int64_t item : items) positions.push_back(add(item));
    return list(Kind::kIntList, positions);
  }
  Value box(const Arrays& items) {
    std::vector<int32_t> positions;
    for (const auto& item : items) positions.push_back(item ? add(*item) : -1);
    return list(Kind::kOptionalTensorList, positions);
  }

  std::vector<Value> values_;
  std::vector<std::shared_ptr<void>> lists_;
};

// Exactly `size` bytes, so that AddressSanitizer sees any access past them.
std::shared_ptr<std::byte> allocate(uint64_t size, uint8_t filling) {
  constexpr std::align_val_t kAligned{kAlignment};
  auto* bytes = static_cast<std::byte*>(operator new(size, kAligned));
  std::fill_n(bytes, size, std::byte{filling});
  return {bytes, [](std::byte* memory) { operator delete(memory, kAligned); }};
}

void copy(const Tensor& to, const Tensor& from) {
  Diagnostic error;
  uint64_t random_state = 0;
  Context ctx(error, {}, {}, {}, random_state);
  EXPECT_EQ(ops::copy_into(ctx, to, from), Status::kOk);
}

constexpr uint8_t kJunk = 0x5b;

}  // namespace

struct Array::Owned {
  std::vector<int32_t> bounds;
  DimOrder order;
  std::shared_ptr<std::byte> bytes;
  Index storage[2 * kMaxRank];
  std::optional<Tensor> tensor;
};

Array::Array(ScalarType dtype, const Sizes& sizes, DimOrder order, bool dynamic) : owned_(std::make_shared<Owned>()) {
  if (order.empty()) {
    order.resize(sizes.size());
    std::iota(order.begin(), order.end(), 0);
  }
  owned_->bounds.assign(sizes.begin(), sizes.end());
  owned_->order = std::move(order);
  owned_->bytes = allocate(View(dtype, nullptr, sizes).nbytes(), kJunk);
  owned_->tensor.emplace(TensorLayout{dtype, dynamic, owned_->bounds, owned_->order}, owned_->bytes.get(), true,
                         owned_->storage);
}

Tensor& Array::tensor() const { return *owned_->tensor; }

Array Array::from_row_major(ScalarType dtype, const Sizes& sizes, const void* values, Index count) {
  Array array(dtype, sizes);
  EXPECT_EQ(array.tensor().numel(), count);
  if (array.tensor().numel() == count) copy(array.tensor(), View(dtype, values, sizes));
  return array;
}

Array Array::random(ScalarType dtype, const Sizes& sizes, uint32_t seed) {
  std::mt19937 generator(seed);
  const auto next = [&] {
    if (kIntegrals.has(dtype)) return static_cast<double>(generator() % (dtype == ScalarType::kBool ? 2 : 10));
    return static_cast<double>(generator()) / 0x1p31 - 1;
  };
  std::vector<ops::Complex128> values(View(dtype, nullptr, sizes).numel());
  for (auto& value : values) value = {next(), kComplexes.has(dtype) ? next() : 0};
  return of(sizes, values).as(dtype);
}

Array Array::as(ScalarType dtype, DimOrder order) const {
  Array result(dtype, sizes(), std::move(order));
  copy(result.tensor(), tensor());
  return result;
}

::testing::AssertionResult call(const Operator& op, const std::vector<Argument>& arguments) {
  Table table;
  std::vector<int32_t> positions;
  positions.reserve(arguments.size());
  for (const Argument& argument : arguments) positions.push_back(table.add(argument));
  const Arguments boxed(table, positions);

  char message[512];
  Diagnostic error(message);
  if (check_arguments(op, boxed, error) != Status::kOk) {
    ADD_FAILURE() << op.name << ": " << error.message();
    return ::testing::AssertionFailure();
  }

  FakePool pool;
  Needs needs({.workers = pool.size()});
  if (op.prepare != nullptr) op.prepare(needs, boxed);
  const auto scratch = allocate(needs.scratch_bytes(), kJunk);
  const auto kept = allocate(needs.kept_bytes(), 0);
  uint64_t random_state = 0;
  Context ctx(error, Workers(&pool), {scratch.get(), needs.scratch_bytes()}, {kept.get(), needs.kept_bytes()},
              random_state);
  if (run_operator(op, ctx, boxed) != Status::kOk) return ::testing::AssertionFailure() << error.message();

  for (Index i = 0; i < boxed.size(); ++i) {
    if (Scalar* const* result = std::get_if<Scalar*>(&arguments[i])) **result = boxed[i].scalar();
  }
  return ::testing::AssertionSuccess();
}

::testing::AssertionResult call(std::string_view name, const std::vector<Argument>& arguments) {
  if (const Operator* op = find_operator(linked_operators(), name)) return call(*op, arguments);
  ADD_FAILURE() << "no operator " << name;
  return ::testing::AssertionFailure();
}

std::string refusal(std::string_view name, const std::vector<Argument>& arguments) {
  return call(name, arguments).message();
}

}  // namespace wick::test
