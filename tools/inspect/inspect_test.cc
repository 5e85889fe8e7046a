// What wick_inspect finds, and that it shows any file safely.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "test/api/support.h"
#include "test/support/skipping.h"
#include "tools/inspect/command.h"
#include "tools/inspect/report.h"
#include "tools/runner/errors.h"
#include "tools/runner/files.h"
#include "tools/runner/text.h"

namespace wick::inspect {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;

Report examine_bytes(const std::string& program) { return examine(test::source_of(program), {.threads = 1}, ""); }
Report examine_case(const std::string& name) { return examine_bytes(test::find_case(name).files.at("model.pte")); }

TEST(Inspect, DescribesAMethod) {
  const Report report = examine_bytes(test::write_program({test::running_total()}));
  const MethodReport& method = report.methods.at(0);
  EXPECT_TRUE(report.runnable());
  EXPECT_THAT(method.operators,
              ElementsAre(Pair("aten::add.out", 1), Pair("aten::copy_", 1), Pair("aten::index_select.out", 1)));
  EXPECT_EQ(method.state_bytes, 8U);
  EXPECT_LT(method.on_32_bits->tables, method.as_written->footprint.tables);
  EXPECT_THAT(to_text(report), HasSubstr("input 0: float32 [2]\n  input 1: int64 [1]\n"));
  EXPECT_THAT(
      to_json(report),
      HasSubstr(
          R"({"kind": "Tensor", "dtype": "int64", "sizes": [1], "dynamic": false, "dim_order": [0], "name": "1"})"));
  EXPECT_THAT(to_text(examine_case("programs/dynamic/bound")), HasSubstr("float32 up to ["));

  test::MethodSketch twice = test::negation();
  twice.steps.push_back(twice.steps.back());
  EXPECT_THAT(to_text(examine_bytes(test::write_program({twice}))),
              HasSubstr("It runs as written: a tensor is written twice"));
}

TEST(Inspect, ShowsNamesAndMetadata) {
  const Report report = examine("test/api/testdata/named.pte", {.threads = 1}, "");
  const std::string text = to_text(report);
  EXPECT_THAT(text, HasSubstr("metadata sample_rate: 8000\nmetadata labels: yes, no\nmetadata window: float32 [2]\n"));
  EXPECT_THAT(text, HasSubstr("  input 1 (state.total): float32 [2]\n"));
  EXPECT_THAT(text, HasSubstr("  output 1 (y): float32 [2]\n"));
  EXPECT_THAT(text, Not(HasSubstr("method labels")));
  EXPECT_THAT(to_json(report), HasSubstr(R"("is_metadata": true)"));
  EXPECT_THAT(to_json(report), HasSubstr(R"({"kind": "int", "fixed_at": "8000", "name": "0"})"));
}

TEST(Inspect, GivesTheMemoryThatLoadingTakes) {
  const std::string& program = test::find_case("programs/layers/attention").files.at("model.pte");
  const uint64_t total = examine_bytes(program).methods[0].as_written->footprint.total();
  for (const uint64_t limit : {total, total - 1}) {
    const Module module(test::source_of(program), {.threads = 1, .reference = true, .memory_limit = limit});
    EXPECT_EQ(static_cast<bool>(module.method()), limit == total);
  }
}

TEST(Inspect, ShowsWhatWasFusedAndDelegated) {
  EXPECT_THAT(to_text(examine_case("audio/round-trip-odd")), testing::ContainsRegex("wick::stft[a-z_.]* +- +1\n"));
  const Report report = examine_case("xnnpack/weights/two_methods");
  EXPECT_THAT(report.methods[0].delegates, ElementsAre(Pair("XnnpackBackend", 1)));
  EXPECT_TRUE(report.methods[0].delegated_nodes.contains("linear"));
  EXPECT_LT(report.weight_bytes, report.methods[0].weight_bytes + report.methods[1].weight_bytes);
}

// This model returns its attention weights too.
TEST(Inspect, ShowsEnginesAndNearMisses) {
  const Report report = examine_case("programs/layers/attention");
  EXPECT_THAT(to_text(report), testing::ContainsRegex("\n  linear +\\[6, 8\\] +cpu +2 +#3\n"));
  EXPECT_THAT(to_text(report), testing::ContainsRegex("\n  attention +something else uses [a-z ]+ 1 +#15\n"));
  EXPECT_THAT(to_json(report),
              HasSubstr(R"({"instruction": 3, "kind": "linear", "sizes": [6, 8], "engine": "cpu", "refusal": null})"));
  EXPECT_THAT(to_json(report), HasSubstr(R"("reason": "something else uses the scores or the weights")"));
}

TEST(Inspect, APassCanBeSwitchedOffByName) {
  const auto skipping = [](const char* names) {
    const test::Skipping skipped(names);
    return to_text(examine_case("programs/layers/attention"));
  };
  EXPECT_THAT(skipping("chains"), testing::AllOf(HasSubstr("wick::linear"), Not(HasSubstr("wick::elementwise"))));
  EXPECT_THAT(skipping("simplify,fuse_linear"), Not(HasSubstr("wick::linear")));
  EXPECT_THAT(skipping("fuse_it"), HasSubstr("WICK_SKIP names 'fuse_it', which is none of open_delegates, "));
}

TEST(Inspect, ListsAllThatIsLacking) {
  test::MethodSketch sketch = test::negation();
  sketch.delegate("QnnBackend", {});
  sketch.call("mine::a.out", {});
  sketch.call("mine::b", {});
  const Report report = examine_bytes(test::write_program({sketch}));
  EXPECT_FALSE(report.runnable());
  EXPECT_THAT(to_text(report), HasSubstr("  lacks operator mine::a.out\n  lacks operator mine::b\n"
                                         "  lacks backend QnnBackend\n  input 0: float32 [2, 3]\n"));
  EXPECT_THROW(to_svg(report), tools::Refusal);

  for (const char* name : {"programs/data/ptd", "xnnpack/weights/ptd"}) {
    const MethodReport method = examine_case(name).methods[0];
    EXPECT_GT(method.missing_data.size(), 1U) << name;
    EXPECT_TRUE(method.as_written) << name;
  }
}

TEST(Inspect, AViewKeepsItsTensorAlive) {
  test::MethodSketch sketch;
  const int a = sketch.apply("aten::neg.out", {sketch.input({4})}, {4});
  const int b = sketch.apply("aten::repeat.out", {a, sketch.integers({2})}, {8});
  const int view = sketch.add(test::TensorSketch{.sizes = {4, 1}, .offset = 16});
  sketch.outputs = {sketch.apply("aten::mul.out", {view, b}, {4, 8})};
  const Timeline timeline = examine_bytes(test::write_program({sketch})).methods[0].as_written->timeline;
  EXPECT_THAT(timeline.blocks,
              ElementsAre(FieldsAre(0, 16, 0, 0, Block::kInput, "float32[4] input 0"),
                          FieldsAre(16, 16, 0, 2, Block::kTemporary, "float32[4] from #0 aten::neg.out"),
                          FieldsAre(32, 32, 1, 2, Block::kTemporary, "float32[8] from #1 aten::repeat.out"),
                          FieldsAre(64, 128, 2, 2, Block::kOutput, "float32[4, 8] from #2 aten::mul.out")));
  EXPECT_EQ(timeline.peak, 2);
  EXPECT_EQ(timeline.peak_bytes, 176U);
}

TEST(Inspect, NamesStayText) {
  test::MethodSketch sketch = test::negation();
  sketch.name = "</text><script>\"\x1b[2J\xc2\x9b\xff\xe2\x80\xae\n语";
  const Report report = examine_bytes(test::write_program({sketch}));
  EXPECT_THAT(to_text(report), HasSubstr(R"(method </text><script>"\x1b[2J\xc2\x9b\xff\xe2\x80\xae\x0a语)"));
  EXPECT_THAT(to_json(report), HasSubstr(R"("</text><script>\"\\x1b[2J\\xc2)"));
  EXPECT_THAT(to_svg(report), HasSubstr(R"(&#60;/text&#62;&#60;script&#62;&#34;\x1b)"));
  EXPECT_THAT(to_svg(report), Not(HasSubstr("<script")));
  EXPECT_EQ(tools::printable("\xc0\xaf\xed\xa0\x80\xf0\x9f\x95\xaf\xe8"), R"(\xc0\xaf\xed\xa0\x80🕯\xe8)");
}

TEST(Inspect, ADamagedFileGivesAReportOrARefusal) {
  std::mt19937 random(5);
  int reports = 0;
  for (const char* name : {"programs/state/shared", "programs/control/scan", "xnnpack/program/three_delegates"}) {
    for (int round = 0; round < 500; ++round) {
      std::string program = test::find_case(name).files.at("model.pte");
      program[random() % program.size()] = static_cast<char>(round % 2 == 0 ? random() : random() % 4);
      try {
        const Report report = examine(test::source_of(program), {.threads = 1, .memory_limit = 1 << 22}, "");
        const std::string shown = to_text(report) + to_json(report) + to_svg(report);
        ASSERT_TRUE(std::none_of(shown.begin(), shown.end(), [](uint8_t c) { return c < ' ' && c != '\n'; }));
        ++reports;
      } catch (const tools::Refusal& refusal) {
        ASSERT_STRNE(refusal.what(), "");
      }
    }
  }
  EXPECT_GT(reports, 300);
}

TEST(Inspect, TheExitStatusSaysWhetherItRuns) {
  const std::string model = testing::TempDir() + "model.pte";
  const std::string plot = testing::TempDir() + "plot.svg";
  tools::write_all_or_none({{model, test::write_program({test::negation()})}});
  EXPECT_EQ(run_command({"--json", model, "--memory_plot", plot}), 0);
  EXPECT_THAT(tools::read_file(plot), HasSubstr("forward, optimized"));
  EXPECT_EQ(run_command({model, "--method_name=backward"}), 1);
  EXPECT_EQ(run_command({"absent.pte"}), 1);
  EXPECT_EQ(run_command({}), 2);
  EXPECT_EQ(run_command({model, "--fast"}), 2);
  tools::write_all_or_none({{model, test::find_case("programs/data/ptd").files.at("model.pte")}});
  EXPECT_EQ(run_command({model}), 1);
}

}  // namespace
}  // namespace wick::inspect
