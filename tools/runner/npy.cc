#include "tools/runner/npy.h"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <optional>

#include "tools/runner/errors.h"
#include "tools/runner/little_endian.h"

namespace wick::tools {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

struct NpyType {
  wick_dtype dtype;
  std::string_view code;
};

// A code is read as the first dtype that has it.
constexpr NpyType kTypes[] = {
    {WICK_BOOL, "b1"},        {WICK_UINT8, "u1"},         {WICK_UINT16, "u2"},
    {WICK_UINT32, "u4"},      {WICK_UINT64, "u8"},        {WICK_INT8, "i1"},
    {WICK_INT16, "i2"},       {WICK_INT32, "i4"},         {WICK_INT64, "i8"},
    {WICK_FLOAT16, "f2"},     {WICK_FLOAT32, "f4"},       {WICK_FLOAT64, "f8"},
    {WICK_COMPLEX64, "c8"},   {WICK_COMPLEX128, "c16"},   {WICK_BFLOAT16, "V2"},
    {WICK_COMPLEX32, "V4"},   {WICK_FLOAT8_E4M3FN, "V1"}, {WICK_FLOAT8_E4M3FNUZ, "V1"},
    {WICK_FLOAT8_E5M2, "V1"}, {WICK_FLOAT8_E5M2, "f1"},   {WICK_FLOAT8_E5M2FNUZ, "V1"},
    {WICK_QINT8, "i1"},       {WICK_QUINT8, "u1"},        {WICK_QINT32, "i4"},
    {WICK_QUINT4X2, "u1"},    {WICK_QUINT2X4, "u1"},      {WICK_BITS16, "u2"},
};

std::string_view code_of(wick_dtype dtype) {
  for (const NpyType& type : kTypes) {
    if (type.dtype == dtype) return type.code;
  }
  throw Refusal("dtype " + std::to_string(dtype) + " has no .npy type");
}

wick_dtype dtype_of_code(std::string_view code) {
  for (const NpyType& type : kTypes) {
    if (type.code == code) return type.dtype;
  }
  throw Refusal("the .npy type '" + std::string(code.substr(0, 20)) + "' is not a tensor's dtype");
}

struct Header {
  std::string_view descr;
  bool fortran_order;
  std::vector<int64_t> shape;
};

// Reads a Python literal such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    std::optional<std::string_view> descr;
    std::optional<bool> fortran_order;
    std::optional<std::vector<int64_t>> shape;
    sequence("{", "}", [&] {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        if (accept("[")) throw Refusal("the .npy file holds records with named fields, not a tensor");
        descr = string();
      } else if (key == "fortran_order") {
        fortran_order = accept("True");
        if (!*fortran_order) expect("False");
      } else if (key == "shape") {
        shape.emplace();
        sequence("(", ")", [&] { shape->push_back(integer()); });
      } else {
        fail("descr, fortran_order or shape");
      }
    });
    if (!descr || !fortran_order || !shape) fail("descr, fortran_order and shape");
    return {*descr, *fortran_order, *shape};
  }

 private:
  [[noreturn]] static void fail(std::string_view expected) {
    throw Refusal("the .npy header is damaged: expected " + std::string(expected));
  }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(token);
  }

  template <class Item>
  void sequence(std::string_view open, std::string_view close, const Item& item) {
    expect(open);
    while (!accept(close)) {
      item();
      if (!accept(",")) return expect(close);
    }
  }

  std::string_view string() {
    const size_t end = accept("'") ? rest_.find('\'') : accept("\"") ? rest_.find('"') : std::string_view::npos;
    if (end == std::string_view::npos) fail("a string");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  int64_t integer() {
    int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc()) fail("a size");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // Python 2 wrote it after long integers.
    return value;
  }

  std::string_view rest_;
};

std::string_view take(std::string_view& rest, size_t count) {
  if (rest.size() < count) throw Refusal("the .npy file is truncated within its header");
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

void swap_byte_order(Array& array) {
  const size_t width = wick_dtype_size(array.dtype) / (array.is_complex() ? 2 : 1);
  for (auto part = array.bytes.begin(); part != array.bytes.end(); part += width) std::reverse(part, part + width);
}

}  // namespace

bool looks_like_npy(std::string_view file) { return file.starts_with(kMagic); }

Array parse_npy(std::string_view file) {
  if (file.starts_with("PK")) throw Refusal("this is a .npz archive; save each array with numpy.save");
  if (!looks_like_npy(file)) throw Refusal("this is not a .npy file");
  const int version = static_cast<uint8_t>(take(file, kMagic.size() + 2)[kMagic.size()]);
  if (version < 1 || version > 3) throw Refusal(".npy version " + std::to_string(version) + " is not 1, 2 or 3");
  const size_t header_size = read_little_endian(take(file, version == 1 ? 2 : 4));
  const Header header = HeaderParser(take(file, header_size)).parse();
  if (header.shape.size() > WICK_MAX_RANK) {
    throw Refusal("rank " + std::to_string(header.shape.size()) + " is above " + std::to_string(WICK_MAX_RANK));
  }

  const bool has_byte_order = header.descr.find_first_of("<>|=") == 0;
  const wick_dtype dtype = dtype_of_code(header.descr.substr(has_byte_order ? 1 : 0));
  std::vector<size_t> order(header.shape.size());
  std::iota(order.begin(), order.end(), 0);
  if (header.fortran_order) std::reverse(order.begin(), order.end());
  Array array = Array::from_memory(dtype, header.shape, order, file);
  if (header.descr.starts_with('>')) swap_byte_order(array);
  return array;
}

std::string format_npy(const Array& array) {
  const std::string_view code = code_of(array.dtype);
  std::string header = "{'descr': '";
  header.append(code[0] == 'V' || wick_dtype_size(array.dtype) == 1 ? "|" : "<").append(code);
  header += "', 'fortran_order': False, 'shape': (";
  for (const int64_t size : array.sizes) header.append(std::to_string(size)).append(", ");
  header += "), }";

  std::string file(kMagic);
  append_little_endian(file, 1, 2);  // Version 1.0.
  constexpr size_t kAlignment = 64;
  header.append(kAlignment - 1 - (file.size() + 2 + header.size()) % kAlignment, ' ').push_back('\n');
  append_little_endian(file, header.size(), 2);
  file.append(header).append(array.bytes.begin(), array.bytes.end());
  return file;
}

void resolve_npy_dtype(Array& array, wick_dtype wanted) {
  // Only V1 is vague among the float8s: f1 always means e5m2.
  if (array.dtype != WICK_FLOAT8_E5M2 && code_of(array.dtype) == code_of(wanted)) array.dtype = wanted;
}

}  // namespace wick::tools
