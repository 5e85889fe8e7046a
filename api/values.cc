// Reading and writing the C API's values.
#include "api/boundary.h"

namespace wick::api {

static_assert(WICK_MAX_RANK == kMaxRank && WICK_BACKEND_FAILED == static_cast<int>(Status::kBackendFailed));

Status write_value(const wick_value& from, wick_value* to, Diagnostic& error) {
  WICK_REQUIRE(error, to != nullptr, kInvalidInput, "the wick_value to fill is NULL");
  wick_value sized{};
  WICK_TRY(read_struct(to, 0, sized, error));
  sized = from;
  sized.struct_size = to->struct_size;
  std::memcpy(to, &sized, std::min<size_t>(sized.struct_size, sizeof(sized)));
  return Status::kOk;
}

void describe(const Value& value, Description& description) {
  wick_value& described = description.value;
  described = {.kind = WICK_NONE, .sizes = description.sizes, .strides = description.strides};
  if (value.is_tensor()) {
    const Tensor& tensor = value.tensor();
    described.kind = WICK_TENSOR;
    described.dtype = static_cast<wick_dtype>(tensor.dtype());
    described.rank = tensor.rank();
    described.data = tensor.data();
    std::copy_n(tensor.sizes().data(), tensor.rank(), description.sizes);
    std::copy_n(tensor.strides().data(), tensor.rank(), description.strides);
  } else if (value.is_scalar()) {
    described.kind = WICK_NUMBER;
    described.dtype = static_cast<wick_dtype>(value.scalar().dtype());
    described.data = &description.number;
    description.number = value.integer();
  } else if (value.kind() == Kind::kString) {
    described.kind = WICK_STRING;
    described.rank = 1;
    described.data = value.string().data();
    description.sizes[0] = std::ssize(value.string());
    description.strides[0] = 1;
  }
}

Status view_of(const wick_value& value, View& view, Diagnostic& error) {
  const Index element_size = element_size_of(value.dtype);
  WICK_REQUIRE(error, element_size != 0, kInvalidInput, "{} is not a dtype", value.dtype);
  WICK_REQUIRE(error, value.rank >= 0 && value.rank <= kMaxRank, kInvalidInput, "rank {} is not between 0 and {}",
               value.rank, kMaxRank);
  WICK_REQUIRE(error, value.rank == 0 || value.sizes != nullptr, kInvalidInput, "`sizes` is NULL");
  Index sizes[kMaxRank];
  Index extent = element_size;
  for (int d = 0; d < value.rank; ++d) {
    WICK_REQUIRE(error,
                 value.sizes[d] >= 0 && !__builtin_mul_overflow(extent, std::max<int64_t>(value.sizes[d], 1), &extent),
                 kInvalidInput, "size {} is negative or too large", value.sizes[d]);
    sizes[d] = static_cast<Index>(value.sizes[d]);
  }
  view = View(static_cast<ScalarType>(value.dtype), value.data, {sizes, static_cast<size_t>(value.rank)});
  for (int d = 0; value.strides != nullptr && d < value.rank; ++d)
    view.restride(d, sizes[d], static_cast<Index>(value.strides[d]));
  WICK_REQUIRE(error, value.data != nullptr || view.numel() == 0, kInvalidInput, "`data` is NULL");
  return Status::kOk;
}

}  // namespace wick::api

using namespace wick;

const char* wick_version() { return WICK_VERSION; }

size_t wick_dtype_size(wick_dtype dtype) { return static_cast<size_t>(element_size_of(dtype)); }

const char* wick_dtype_name(wick_dtype dtype) {
  return element_size_of(dtype) != 0 ? name_of(static_cast<ScalarType>(dtype)) : nullptr;
}

wick_status wick_value_copy(const wick_value* value, void* buffer, size_t capacity, wick_error* error) {
  return api::guarded(error, [&](Diagnostic& diagnostic) {
    WICK_NOT_NULL(diagnostic, value);
    wick_value own;
    WICK_TRY(api::read_struct(value, 0, own, diagnostic));
    if (own.kind == WICK_NONE) return Status::kOk;
    View from;
    WICK_TRY(api::view_of(own, from, diagnostic));
    if (from.numel() == 0) return Status::kOk;
    WICK_NOT_NULL(diagnostic, buffer);
    WICK_REQUIRE(diagnostic, static_cast<size_t>(from.nbytes()) <= capacity, kInvalidInput,
                 "the value has {} bytes, but the buffer only {}", from.nbytes(), capacity);
    copy_elements(View(from.dtype(), buffer, from.sizes()), from, {});
    return Status::kOk;
  });
}
