// Running out of memory is an error that leaks nothing, and long use takes no more of it.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <deque>
#include <fstream>

#include "test/api/support.h"
#include "test/safety/counted_memory.h"
#include "tools/runner/compare.h"
#include "tools/runner/files.h"
#include "tools/runner/npy.h"

namespace wick::test {
namespace {

using tools::Array;

// A case's first call, from loading to freeing, in steps that allocate nothing outside Wick.
class Life {
 public:
  explicit Life(const std::string& name) : case_(find_case(name)), path_(testing::TempDir() + "model.pte") {
    tools::write_all_or_none({{path_, case_.files.at("model.pte")}});
    for (const std::string& file : case_.data_files) data_files_.push_back(source_of(case_.files.at(file)).raw());
    for (const std::string& file : case_.calls[0].inputs) arrays_.push_back(tools::parse_npy(case_.files.at(file)));
    for (const Array& array : arrays_) inputs_.push_back(array.view());
  }

  // A step that runs out of memory is tried again with enough, which must succeed.
  void live() {
    const wick_source source{.struct_size = sizeof(source), .path = path_.c_str()};
    const wick_options options{.struct_size = sizeof(options), .threads = 1};
    wick_program* program = nullptr;
    wick_instance* instance = nullptr;
    wick_method* method = nullptr;
    size_t size = 0;
    step(wick_program_load, &source, data_files_.data(), data_files_.size(), &program);
    step(wick_instance_create, program, &options, &instance);
    step(wick_instance_method, instance, case_.calls[0].method.c_str(), &method);
    step(
        wick_method_observe, method, [](void*, const wick_event*) {}, nullptr);
    step(wick_instance_save_state, instance, state_, sizeof(state_), &size);
    step(wick_method_run, method, inputs_.data(), inputs_.size());
    step(wick_instance_restore_state, instance, state_, size);
    step(wick_instance_reset, instance);
    step(wick_method_run, method, inputs_.data(), inputs_.size());
    requests = counted_memory().requests;
    counted_memory().last_failure = -1;
    check_output(method);
    wick_instance_free(instance);
    wick_program_free(program);
  }

  int64_t requests = 0;  // The count when the last step ended.
  int refusals = 0;

 private:
  template <class Function, class... Arguments>
  void step(Function function, Arguments... arguments) {
    wick_error error;
    wick_status status = function(arguments..., &error);
    if (status == WICK_OK) return;
    counted_memory().last_failure = -1;
    ++refusals;
    EXPECT_EQ(status, WICK_OUT_OF_MEMORY) << error.message;
    EXPECT_EQ(function(arguments..., &error), WICK_OK) << error.message;
  }

  void check_output(const wick_method* method) const {
    wick_value output{sizeof(output)};
    ASSERT_EQ(wick_method_output(method, 0, &output, nullptr), WICK_OK);
    const conformance::Expected& expected = *case_.calls[0].outputs[0];
    const Array values = tools::parse_npy(case_.files.at(expected.file));
    EXPECT_TRUE(tools::compare(Array::copy_of(output), values, expected.tolerance).matches);
  }

  const conformance::Case& case_;
  std::string path_;
  std::vector<wick_source> data_files_;
  std::vector<Array> arrays_;
  std::vector<wick_value> inputs_;
  std::byte state_[1 << 14];
};

class EachAllocation : public testing::TestWithParam<const char*> {};

INSTANTIATE_TEST_SUITE_P(Cases, EachAllocation,
                         testing::Values("programs/data/ptd", "programs/state/shared", "programs/control/cond",
                                         "programs/layers/attention", "audio/round-trip-uncentered",
                                         "edges/layout/conv-then-mean-channels-last", "xnnpack/shapes/conv",
                                         "xnnpack/weights/ptd_int8", "xnnpack/bf16/linear", "xnnpack/program/state"));
// The operators for which XNNPACK allocates tables of its own.
INSTANTIATE_TEST_SUITE_P(Tables, EachAllocation,
                         testing::Values("xnnpack/fp32/avg_pool", "xnnpack/fp32/resize", "xnnpack/dynamic_int8/conv",
                                         "xnnpack/int8/conv_transposed_per_tensor"));

// Once alone, and once with all that follow it, so that cleaning up gets no memory either.
TEST_P(EachAllocation, FailsInTurn) {
  Life life(GetParam());
  MemoryCounts& counts = counted_memory();
  life.live();  // What a process sets up once is no leak.
  counts.requests = 0;
  life.live();
  const int64_t blocks = counts.blocks;
  const int64_t requests = life.requests;
  for (int64_t failing = 0; failing < requests && !HasFailure(); ++failing) {
    for (const int64_t last : {failing, INT64_MAX}) {
      counts = {.blocks = counts.blocks, .bytes = counts.bytes, .first_failure = failing, .last_failure = last};
      life.live();
      const int64_t leaked = counts.blocks - blocks;
      EXPECT_FALSE(leaked != 0 || HasFailure()) << leaked << " blocks leak with requests " << failing << " to " << last;
    }
  }
  EXPECT_GT(life.refusals, requests);
}

// The C library may round one request differently from time to time.
constexpr int64_t kRounding = 4096;

TEST(LongUse, TenThousandLoadsLeaveMemoryFlat) {
  Life life("xnnpack/weights/ptd");
  const auto load_many = [&](int count) {
    for (int i = 0; i < count && !HasFailure(); ++i) life.live();
    return counted_memory();
  };
  const MemoryCounts before = load_many(1);
  const MemoryCounts after = load_many(10'000);
  EXPECT_EQ(after.blocks, before.blocks);
  EXPECT_NEAR(after.bytes, before.bytes, kRounding);
}

TEST(LongUse, AHundredThousandCallsLeaveMemoryFlat) {
  for (const char* name : {"xnnpack/shapes/linear", "programs/state/kv_index_put"}) {
    const conformance::Case& c = find_case(name);
    Module module = load(c);
    wick_method* method = *module.method();
    std::deque<Array> arrays;
    std::vector<std::vector<wick_value>> calls;  // Of different shapes.
    for (const conformance::Call& call : c.calls) {
      if (call.refused) continue;
      calls.emplace_back();
      for (const std::string& file : call.inputs) {
        calls.back().push_back(arrays.emplace_back(tools::parse_npy(c.files.at(file))).view());
      }
    }
    const auto call_many = [&](size_t count) {
      for (size_t i = 0; i < count && !HasFailure(); ++i) {
        const std::vector<wick_value>& inputs = calls[i % calls.size()];
        EXPECT_EQ(wick_method_run(method, inputs.data(), inputs.size(), nullptr), WICK_OK);
      }
      return counted_memory();
    };
    const MemoryCounts before = call_many(2 * calls.size());
    const MemoryCounts after = call_many(100'000);
    EXPECT_EQ(after.blocks, before.blocks) << name;
    EXPECT_NEAR(after.bytes, before.bytes, kRounding) << name;
  }
}

// As `ulimit -v` does: leaves this process 64 MB more address space than it has.
class UnderUlimit : public testing::Test {
 protected:
  void SetUp() override {
    conformance::all_cases();
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    ASSERT_EQ(getrlimit(RLIMIT_AS, &original_), 0);
    const rlimit tight{pages * getpagesize() + (64 << 20), original_.rlim_max};
    ASSERT_EQ(setrlimit(RLIMIT_AS, &tight), 0);
    counted_memory().largest_request = 0;
  }
  void TearDown() override { setrlimit(RLIMIT_AS, &original_); }

  static std::string loading(int32_t megabytes) {
    MethodSketch method = negation();
    method.outputs.push_back(method.input({megabytes, 1 << 18}));
    const std::string program = write_program({method});
    return outcome(Module(source_of(program), {.threads = 1}).method());
  }

 private:
  rlimit original_{};
};

TEST_F(UnderUlimit, AFileOverTheLimitIsRefusedBeforeAnyMemoryIsAskedFor) {
  EXPECT_THAT(loading(100'000), testing::StartsWith("WICK_LIMIT_EXCEEDED: forward needs 1048576"));
  EXPECT_LT(counted_memory().largest_request, 1 << 16);
}

TEST_F(UnderUlimit, AFileThatDoesNotFitIsRefused) {
  EXPECT_THAT(loading(1000), testing::StartsWith("WICK_OUT_OF_MEMORY: cannot allocate 1048576"));
  EXPECT_EQ(loading(10), "WICK_OK");
}

TEST_F(UnderUlimit, ThreadsThatCannotStartAreDoneWithout) {
  Module module = load(find_case("xnnpack/fp32/conv"), {.threads = 1000});
  EXPECT_FALSE(run_all_on_ones(module).empty());
}

}  // namespace
}  // namespace wick::test
