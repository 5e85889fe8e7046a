#include "tools/firmware/c_array.h"

#include <cctype>
#include <sstream>

namespace wick::tools {
namespace {

Status find_dtypes(const Program& program, DtypeSet& dtypes, Diagnostic& error) {
  for (Index method = 0; method < program.method_count(); ++method) {
    FilePlan plan;
    WICK_TRY(plan.open(program, method, error));
    for (Index i = 0; i < plan.outline().values; ++i) {
      ValueSpec spec;
      WICK_TRY(plan.value(i, spec, error));
      if (spec.value.is_tensor()) dtypes = dtypes | spec.tensor.layout.dtype;
    }
  }
  return Status::kOk;
}

std::string macro_for(std::string_view text) {
  std::string macro = identifier_for(text);
  for (char& letter : macro) letter = static_cast<char>(std::toupper(letter));
  return macro;
}

// Export stores a scale and a zero point for each input and output of a method that has codes, and zeros for the
// others.
void write_quantization(const Program& program, Index method, const std::string& prefix, std::ostream& out) {
  const std::string name(program.method_name(method));
  Diagnostic unused;
  Index index = 0;
  FilePlan plan;
  FilePlan stored;
  if (program.find_method(name + ".quantization", index, unused) != Status::kOk ||
      plan.open(program, method, unused) != Status::kOk || stored.open(program, index, unused) != Status::kOk) {
    return;
  }
  const auto number = [&](size_t position) {
    ValueSpec spec;
    const bool is_number =
        stored.value(stored.outline().outputs[position], spec, unused) == Status::kOk && spec.value.is_scalar();
    return is_number ? spec.value.scalar() : Scalar(0);
  };
  const size_t inputs = plan.outline().inputs.size();
  for (size_t i = 0; i < stored.outline().outputs.size() / 2; ++i) {
    const auto scale = number(2 * i).to<double>();
    if (!(scale > 0)) continue;
    const std::string end = i < inputs ? "_input_" + std::to_string(i) : "_output_" + std::to_string(i - inputs);
    const std::string macro = "#define " + macro_for(prefix + '_' + name + end);
    out << macro << "_SCALE " << scale << "F\n" << macro << "_ZERO_POINT (" << number(2 * i + 1).to<int64_t>() << ")\n";
  }
}

Status write_header(const ModelFiles& files, const std::string& name, CArray& array, Diagnostic& error) {
  const Program& program = files.model.program();
  uint64_t on_firmware = 0;
  uint64_t on_host = 0;
  WICK_TRY(files.model.measure(kFirmwarePointerBytes, on_firmware, error));
  WICK_TRY(files.model.measure(8, on_host, error));
  WICK_TRY(find_dtypes(program, array.dtypes, error));

  std::ostringstream out;
  out << "/* A .pte file, embedded by Wick. Its dtypes (mask 0x" << std::hex << array.dtypes.bits << std::dec << "):";
  for (int number = 0; number < 32; ++number) {
    if (const auto dtype = static_cast<ScalarType>(number); array.dtypes.has(dtype)) out << ' ' << name_of(dtype);
  }
  out << " */\n#pragma once\n\n"
      << "#define " << macro_for(name) << "_ARENA_SIZE (sizeof(void*) == 8 ? " << on_host << " : " << on_firmware
      << ")\n";
  out.precision(8);
  for (Index method = 0; method < program.method_count(); ++method) {
    write_quantization(program, method, name, out << std::scientific);
  }
  out << "\n#ifdef __cplusplus\nextern \"C\"\n#else\nextern\n#endif\n"
      << "const unsigned char " << name << '[' << files.files[0].bytes().size() << "];\n";
  array.header = out.str();
  return Status::kOk;
}

std::string source_of(ConstBytes bytes, const std::string& name) {
  std::ostringstream out;
  out << "/* A .pte file, embedded by Wick. */\n"
      << "_Alignas(" << schema::kFileAlignment << ") const unsigned char " << name << '[' << bytes.size() << "] = {";
  for (size_t i = 0; i < bytes.size(); ++i) out << (i % 24 == 0 ? "\n" : "") << std::to_integer<int>(bytes[i]) << ',';
  out << "\n};\n";
  return out.str();
}

}  // namespace

std::string identifier_for(std::string_view text) {
  std::string identifier;
  for (const unsigned char letter : text)
    identifier.push_back(std::isalnum(letter) != 0 ? static_cast<char>(letter) : '_');
  return identifier;
}

Status write_c_array(const ModelFiles& files, const std::string& name, CArray& array, Diagnostic& error) {
  WICK_REQUIRE(error, !name.empty() && std::isdigit(name[0]) == 0 && identifier_for(name) == name, kInvalidInput,
               "'{}' cannot be the name of a C array", name.c_str());
  array.source = source_of(files.files[0].bytes(), name);
  return write_header(files, name, array, error);
}

}  // namespace wick::tools
