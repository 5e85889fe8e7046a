#include "test/safety/targets.h"

#include <algorithm>
#include <cstring>

#include "runtime/host/saved_state.h"
#include "test/api/support.h"
#include "test/safety/exercise.h"
#include "test/safety/operator_call.h"
#include "tools/runner/calls.h"
#include "tools/runner/errors.h"
#include "tools/runner/files.h"
#include "tools/runner/little_endian.h"
#include "tools/runner/npy.h"
#include "tools/runner/wav.h"

namespace wick::fuzz {
namespace {

using Seeds = std::vector<std::string>;

constexpr std::string_view kPayloadMagic = "XH00";
constexpr const char* kCaseWithState = "programs/state/kv_index_put";

// Small seeds put more of the changes into tables, and fewer into weights.
Seeds files_ending_in(std::string_view ending, size_t largest) {
  Seeds seeds;
  for (const auto& [name, c] : conformance::all_cases()) {
    for (const auto& [file, contents] : c.files) {
      if (file.ends_with(ending) && contents.size() <= largest) seeds.push_back(contents);
    }
  }
  return seeds;
}

Seeds programs() {
  Seeds seeds = files_ending_in(".pte", 40'000);
  seeds.push_back(tools::read_file("test/api/testdata/bundled.bpte"));
  return seeds;
}

template <bool kReference>
bool run_program(std::string_view input) {
  return exercise(input, {}, kReference);
}

// A program's tables, without the weights and payloads after them.
std::string_view tables_of(std::string_view file) {
  if (file.size() < 24 || file.substr(8, 4) != "eh00") return file;
  return file.substr(0, tools::read_little_endian(file.substr(16, 8)));
}

// A payload is only whole within its program, which has its weights and the shapes of its arguments.
Seeds programs_with_payloads() {
  Seeds seeds = programs();
  std::erase_if(seeds, [](const std::string& seed) { return seed.find(kPayloadMagic) == std::string::npos; });
  return seeds;
}

// The header and the graph of the first payload.
std::string_view payload_of(std::string_view file) {
  const size_t magic = file.find(kPayloadMagic);
  if (magic == std::string_view::npos || magic + 14 > file.size()) return file;
  const auto field = [&](size_t at) { return tools::read_little_endian(file.substr(magic + at, 4)); };
  return file.substr(magic, field(6) + field(10) - 4);
}

bool run_data_file(std::string_view input) {
  bool accepted = false;
  for (const char* name :
       {"programs/data/ptd", "programs/state/stored_start_in_ptd", "xnnpack/weights/ptd", "xnnpack/weights/ptd_int8"}) {
    accepted |= exercise(test::find_case(name).files.at("model.pte"), {input}, false);
  }
  const auto& files = test::find_case("programs/data/ptd_two_files").files;
  return exercise(files.at("model.pte"), {files.at("weights.ptd"), input}, true) || accepted;
}

template <class Parse>
bool is_accepted(const Parse& parse) {
  try {
    parse();
    return true;
  } catch (const tools::Refusal& refusal) {
    insist(*refusal.what() != '\0', "a refusal has no message");
    return false;
  }
}

bool run_npy(std::string_view input) {
  tools::Array array;
  if (!is_accepted([&] { array = tools::parse_npy(input); })) return false;
  insist(array.bytes.size() == tools::Array::byte_count(array.dtype, array.sizes), "an array's shape is not its size");
  tools::Array again = tools::parse_npy(tools::format_npy(array));
  tools::resolve_npy_dtype(again, array.dtype);  // The float8s share one code.
  insist(again == array, "an array changes when it is written and read");
  return true;
}

// One of each dtype and rank.
Seeds arrays() {
  std::map<std::pair<wick_dtype, size_t>, std::string> kinds;
  for (const std::string& file : files_ending_in(".npy", 400)) {
    const tools::Array array = tools::parse_npy(file);
    kinds[{array.dtype, array.sizes.size()}] = file;
  }
  Seeds seeds;
  for (const auto& [kind, file] : kinds) seeds.push_back(file);
  return seeds;
}

bool run_wav(std::string_view input) {
  tools::Array samples;
  if (!is_accepted([&] { samples = tools::parse_wav(input).samples; })) return false;
  insist(samples.sizes.size() == 2 && samples.bytes.size() == tools::Array::byte_count(WICK_FLOAT32, samples.sizes),
         "audio is not float32 [channels, samples]");
  return true;
}

Seeds sounds() {
  constexpr size_t kHeaderBytes = 44;
  std::string pcm = tools::read_file("examples/denoise/noisy.wav").substr(0, kHeaderBytes - 4);
  tools::append_little_endian(pcm, 24, 4);
  return {pcm + std::string(24, 'a'), tools::format_wav(tools::Array::ones(WICK_FLOAT32, {2, 3}), 8000)};
}

bool run_calls(std::string_view input) {
  return is_accepted([&] {
    for (const tools::Line& line : tools::lines_with_calls(input)) tools::parse_call(line.text);
  });
}

Seeds call_lists() { return {"# Two calls.\r\nprefill out/0 a.npy\n\ndecode \"\" \"b c.npy\"\td.wav\n"}; }

// The checksum stops nearly all damage, so the input also serves as the contents of a state that has the right one.
bool run_state(std::string_view input) {
  static Module module = test::load(test::find_case(kCaseWithState));
  std::vector<std::byte> state = *module.save_state();
  const bool accepted = static_cast<bool>(module.restore_state(input.data(), input.size()));
  insist(accepted || *module.save_state() == state, "a refused state changed the instance");

  uint64_t fingerprint = 0;
  std::memcpy(&fingerprint, &state[8], sizeof(fingerprint));
  std::string contents(input);
  contents.resize(state.size() - saved_size({}));
  const Bytes parts[] = {std::as_writable_bytes(std::span(contents))};
  save_state(fingerprint, parts, state);
  insist(static_cast<bool>(module.restore_state(state.data(), state.size())), "an intact state is refused");
  insist(*module.save_state() == state, "a state changes when it is restored and saved");
  test::run_all_on_ones(module);
  return accepted;
}

Seeds states() {
  Module module = test::load(test::find_case(kCaseWithState));
  test::run_all_on_ones(module);
  const std::vector<std::byte> state = *module.save_state();
  return {{reinterpret_cast<const char*>(state.data()), state.size()}};
}

const Target kTargets[] = {
    {"program", run_program<false>, programs, tables_of},
    {"program_reference", run_program<true>, programs, tables_of},
    {"payload", run_program<true>, programs_with_payloads, payload_of},
    {"data_file", run_data_file, [] { return files_ending_in(".ptd", 40'000); }},
    {"operator", call_operator, [] { return operator_calls_in(files_ending_in(".pte", SIZE_MAX)); }, arguments_of},
    {"npy", run_npy, arrays},
    {"wav", run_wav, sounds},
    {"calls", run_calls, call_lists},
    {"state", run_state, states},
};

}  // namespace

std::span<const Target> all_targets() { return kTargets; }

}  // namespace wick::fuzz
