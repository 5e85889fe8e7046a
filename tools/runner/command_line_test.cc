// The runner's flags, its calls file, and how it writes files and reports.
#include <gtest/gtest.h>
#include <unistd.h>

#include <random>

#include "tools/runner/calls.h"
#include "tools/runner/errors.h"
#include "tools/runner/files.h"
#include "tools/runner/options.h"
#include "tools/runner/profile.h"
#include "tools/runner/timing.h"

namespace wick::tools {
namespace {

using testing::IsSubstring;
using Words = std::vector<std::string>;

std::string complaint(const std::vector<std::string_view>& arguments) {
  try {
    parse_options(arguments);
    return "none";
  } catch (const UsageError& error) {
    return error.what();
  }
}

TEST(Options, TakesEverySpelling) {
  const RunnerOptions options =
      parse_options({"--model_path=a=b.pte", "--inputs", "x.npy,y z.wav", "-reference", "--profile=false",
                     "--cpu_threads", "-1", "--rtol=1e-2", "--output_format", "wav", "--num_executions=1"});
  EXPECT_EQ(options.model_path, "a=b.pte");
  EXPECT_EQ(options.inputs, (Words{"x.npy", "y z.wav"}));
  EXPECT_TRUE(options.reference);
  EXPECT_FALSE(options.profile);
  EXPECT_EQ(options.cpu_threads, -1);
  EXPECT_EQ(options.rtol, 0.01);
  EXPECT_EQ(options.output_format, OutputFormat::kWav);
  EXPECT_TRUE(options.report_timing);
  EXPECT_FALSE(parse_options({}).report_timing);
  EXPECT_EQ(parse_options({"--inputs="}).inputs, Words{});
  EXPECT_EQ(parse_options({"--expected=,b"}).expected, (Words{"", "b"}));
}

TEST(Options, SaysWhatIsWrong) {
  EXPECT_EQ(complaint({"--model", "a"}), "unknown flag --model; did you mean --model_path?");
  EXPECT_EQ(complaint({"a.pte"}), "expected a flag, but found 'a.pte'");
  EXPECT_EQ(complaint({"--inputs"}), "--inputs needs a value");
  EXPECT_EQ(complaint({"--inputs", "--profile"}), "--inputs needs a value");
  EXPECT_EQ(complaint({"--print_output=some"}), "--print_output takes none, summary or all, not 'some'");
  EXPECT_EQ(complaint({"--calls=c", "--inputs=x"}), "--calls cannot be combined with --inputs");
  EXPECT_EQ(complaint({"--server_mode"}), "--server_mode needs --output_file");
  for (const char* flag : {"--num_executions=0", "--num_executions=2x", "--num_executions=99999999999999999999",
                           "--cpu_threads=", "--atol=-1", "--atol=nan", "--atol=", "--reference=maybe"}) {
    EXPECT_PRED_FORMAT2(IsSubstring, " takes ", complaint({flag}));
  }
}

TEST(Options, NamesTheCounterpartOfExecuTorchsFlags) {
  EXPECT_EQ(complaint({"--print_all_output"}),
            "--print_all_output is a flag of ExecuTorch that Wick lacks; use --print_output all");
  EXPECT_PRED_FORMAT2(IsSubstring, "--trace FILE", complaint({"--etdump_path=model.etdump"}));
  EXPECT_PRED_FORMAT2(IsSubstring, "--trace FILE", complaint({"-etdump_path", "model.etdump"}));
  EXPECT_EQ(complaint({"--print"}), "unknown flag --print; did you mean --print_output?");
  EXPECT_EQ(help_text().find("etdump"), std::string::npos);
}

TEST(Options, EveryFlagIsInTheManual) {
  const std::string manual = read_file("docs/runner.md");
  const std::string help = help_text();
  int flags = 0;
  for (size_t at = help.find("\n  --"); at != std::string::npos; at = help.find("\n  --", at + 1), ++flags) {
    EXPECT_PRED_FORMAT2(IsSubstring, "`" + help.substr(at + 3, help.find(' ', at + 3) - at - 3), manual);
  }
  EXPECT_GT(flags, 10);
}

TEST(Calls, ReadsLinesFromAnySystem) {
  const std::vector<Line> lines = lines_with_calls(
      "\xef\xbb\xbf"
      "a 1\r\n\r\n  # note\nb 2\rc 3");
  ASSERT_EQ(lines.size(), 3U);
  EXPECT_EQ(lines[0].text, "a 1");
  EXPECT_EQ(lines[1].number, 4U);
  EXPECT_EQ(lines[2].text, "c 3");
  EXPECT_THROW(lines_with_calls(std::string_view("\xff\xfe"
                                                 "a\0",
                                                 4)),
               Refusal);
}

TEST(Calls, SplitsWordsAndRefusesHalfACall) {
  EXPECT_EQ(parse_call(R"( step  "my out"	C:\x.npy a" "b )"), (Call{"step", "my out", {R"(C:\x.npy)", "a b"}}));
  EXPECT_EQ(parse_call(R"(reset "")"), (Call{"reset", "", {}}));
  EXPECT_THROW(parse_call("forward"), Refusal);
  EXPECT_THROW(parse_call("forward \"out"), Refusal);
}

TEST(Calls, AnyQuotedWordsComeBack) {
  std::mt19937 random(3);
  for (int round = 0; round < 500; ++round) {
    Words words(2 + random() % 4);
    std::string line;
    for (std::string& word : words) {
      for (size_t n = random() % 6; n > 0; --n) word.push_back("ab \t#\\',"[random() % 8]);
      const char* quote = word.empty() || word.find_first_of(" \t") != std::string::npos || random() % 2 ? "\"" : "";
      line.append(quote).append(word).append(quote).append(1 + random() % 2, ' ');
    }
    EXPECT_EQ(parse_call(line), (Call{words[0], words[1], {words.begin() + 2, words.end()}})) << line;
  }
}

TEST(Files, AFailedWriteLeavesNothingAndKeepsWhatWasThere) {
  std::string folder = testing::TempDir() + "filesXXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  const std::string path = folder + "/a";
  write_all_or_none({{path, "old"}});
  EXPECT_THROW(write_all_or_none({{path, "new"}, {folder + "/missing/b", ""}}), Refusal);
  EXPECT_THROW(write_all_or_none({{path, "new"}, {folder, ""}}), Refusal);
  EXPECT_EQ(read_file(path), "old");
  EXPECT_THROW(read_file(folder), Refusal);
  unlink(path.c_str());
  EXPECT_EQ(rmdir(folder.c_str()), 0) << "a temporary file is left";
}

TEST(Timing, InterpolatesPercentiles) {
  EXPECT_EQ(percentile({7}, 0.9), 7);
  EXPECT_EQ(percentile({4, 1, 2, 3}, 0.5), 2.5);
  EXPECT_EQ(percentile({0, 10}, 0.9), 9);
  EXPECT_EQ(percentile({0, 10}, 1), 10);
}

TEST(Profile, SumsByNameAndKeepsEachSpan) {
  Profile profile(true);
  for (const wick_event& event : {wick_event{0, 0, "add", 1000}, {0, 1, "a\"b", 6000}, {0, 2, "add", 3000}}) {
    Profile::observe(&profile, &event);
  }
  EXPECT_EQ(profile.table(),
            "    total ms   share      calls     us/call  operator or delegate\n"
            "       0.006   60.0%          1        6.00  a\"b\n"
            "       0.004   40.0%          2        2.00  add\n"
            "       0.010  100.0%          3        3.33  total\n");
  EXPECT_PRED_FORMAT2(IsSubstring, R"({"name": "a\"b", "ph": "X")", profile.trace());
  EXPECT_PRED_FORMAT2(IsSubstring, R"("dur": 3.000, "args": {"instruction": 2}})", profile.trace());
}

}  // namespace
}  // namespace wick::tools
