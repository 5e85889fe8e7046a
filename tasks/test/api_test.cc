// Chat and transcription through the C API, on the samples.
#include <atomic>
#include <cmath>
#include <cstring>
#include <map>
#include <thread>
#include <vector>

#include "tasks/base/unicode.h"
#include "tasks/test/support.h"
#include "wick/tasks.h"

namespace wick::tasks {
namespace {

using Tokens = std::vector<int32_t>;

const std::string& sample(const std::string& name) {
  static std::map<std::string, std::string> files;
  if (!files.contains(name)) files[name] = test_file("samples/" + name);
  return files[name];
}

Tokens tokens_of(Json list) {
  Tokens tokens;
  list.for_each_item([&](Json token) { tokens.push_back(token.integer(INT32_MAX)); });
  return tokens;
}

struct Answer {
  std::string text;
  Tokens prompt, tokens;
  wick_reply report{.struct_size = sizeof(wick_reply)};
};

class ChatTest : public testing::Test {
 protected:
  ChatTest() { open("chat.pte", {}); }
  ~ChatTest() override { wick_chat_free(chat_); }

  void open(const std::string& name, wick_chat_options options) {
    wick_chat_free(chat_);
    const wick_source model = source_of(sample(name));
    options.struct_size = sizeof(options);
    check(wick_chat_open, &model, &options, &chat_);
  }

  void send(const char* text, wick_sampling sampling = {.max_tokens = 8}) {
    sampling.struct_size = sizeof(sampling);
    check(wick_chat_send, chat_, text, &sampling);
  }

  bool read_piece(std::string& text) {
    const char* piece = nullptr;
    size_t size = 0;
    check(wick_chat_next, chat_, &piece, &size);
    if (piece == nullptr) return false;
    EXPECT_EQ(valid_length({piece, size}), size);
    text.append(piece, size);
    return true;
  }

  Answer read() {
    Answer answer;
    while (read_piece(answer.text)) continue;
    check(wick_chat_reply, chat_, &answer.report);
    const int32_t* const first = answer.report.tokens + answer.report.prompt_tokens;
    answer.prompt.assign(answer.report.tokens, first);
    answer.tokens.assign(first, first + answer.report.reply_tokens);
    return answer;
  }

  Answer ask(const char* text, wick_sampling sampling = {.max_tokens = 8}) {
    send(text, sampling);
    return read();
  }

  std::vector<std::string> messages() {
    std::vector<std::string> all;
    wick_message message{.struct_size = sizeof(message)};
    while (wick_chat_message(chat_, all.size(), &message, nullptr) == WICK_OK) {
      all.push_back(message.role + (": " + std::string(message.text, message.size)));
    }
    return all;
  }

  wick_chat* chat_ = nullptr;
};

TEST_F(ChatTest, GivesTheTokensAndTextOfTransformers) {
  const Answer answer = ask("Hello", {.max_tokens = 64});
  EXPECT_EQ(answer.prompt, tokens_of(expected("chat")["prompt"]));
  EXPECT_EQ(answer.tokens, tokens_of(expected("chat")["tokens"]));
  EXPECT_EQ(answer.text, expected("chat")["text"].text());
  EXPECT_EQ(answer.report.finish, WICK_FINISH_MAX_TOKENS);
  EXPECT_GT(answer.report.tokens_per_second, 0);
  EXPECT_EQ(messages(), (std::vector<std::string>{"user: Hello", "assistant: " + answer.text}));
}

TEST_F(ChatTest, LaterTurnsReuseTheCacheAndCanRewindIt) {
  const Answer first = ask("Hello"), second = ask("Go on");
  EXPECT_EQ(first.report.cached_tokens, 0);
  EXPECT_GT(second.report.cached_tokens, first.prompt.size());
  check(wick_chat_rewind, chat_, 2);
  const Answer other = ask("Stop");
  check(wick_chat_rewind, chat_, 3);
  const Answer again = ask(nullptr);
  EXPECT_EQ(again.report.cached_tokens, other.prompt.size() - 1);
  EXPECT_EQ(again.tokens, other.tokens);

  open("chat.pte", {});
  check(wick_chat_add, chat_, "user", "Hello");
  check(wick_chat_add, chat_, "assistant", first.text.c_str());
  EXPECT_EQ(ask("Stop").tokens, other.tokens);
  EXPECT_TRUE(fails(WICK_INVALID_INPUT, "5 of 4", [&] { check(wick_chat_rewind, chat_, 5); }));
}

TEST_F(ChatTest, AFullContextIsAResultAndThenAnError) {
  const std::string message = repeated("1", 150);  // More than one call takes.
  const Answer answer = ask(message.c_str(), {});
  EXPECT_EQ(answer.report.finish, WICK_FINISH_CONTEXT_FULL);
  EXPECT_EQ(answer.prompt.size() + answer.tokens.size(), answer.report.context_tokens);
  EXPECT_TRUE(fails(WICK_LIMIT_EXCEEDED, "the context is full", [&] { send("More"); }));
  EXPECT_EQ(messages().size(), 2);
  check(wick_chat_rewind, chat_, 0);
  EXPECT_EQ(ask("Hello", {.max_tokens = 64}).tokens, tokens_of(expected("chat")["tokens"]));
}

TEST_F(ChatTest, EndsBeforeAStopString) {
  const char* const stops[] = {"never", "mQQ"};
  const Answer answer = ask("Hello", {.stop = stops, .stop_count = 2});
  EXPECT_EQ(answer.text, "\x12 for");
  EXPECT_EQ(answer.report.finish, WICK_FINISH_STOP_STRING);

  const char* const special = "<|start|>";
  check(wick_chat_rewind, chat_, 0);
  EXPECT_EQ(ask("Hello", {.stop = &special, .stop_count = 1}).tokens.size(), 39);
}

TEST_F(ChatTest, ASeedRepeatsAReply) {
  const auto sampled = [&](uint64_t seed) {
    check(wick_chat_rewind, chat_, 0);
    return ask("Hello", {.temperature = 1, .top_p = 0.9F, .seed = seed, .max_tokens = 16}).tokens;
  };
  EXPECT_EQ(sampled(1), sampled(1));
  EXPECT_NE(sampled(1), sampled(2));
}

TEST_F(ChatTest, CancellingKeepsTheTextSoFar) {
  send("Hello", {});
  std::string text;
  ASSERT_TRUE(read_piece(text));
  std::thread(wick_chat_cancel, chat_).join();
  const Answer rest = read();
  EXPECT_EQ(rest.report.finish, WICK_FINISH_CANCELLED);
  EXPECT_EQ(rest.tokens.size(), 1);
  EXPECT_EQ(messages().back(), "assistant: " + text);
  EXPECT_NE(ask("Again").report.finish, WICK_FINISH_CANCELLED);
}

TEST_F(ChatTest, CancellingAtAnyMomentLeavesTheCacheRight) {
  std::atomic<bool> done = false;
  std::thread canceller([&] {
    for (int wait = 0; !done; wait = (wait + 37) % 500) {
      std::this_thread::sleep_for(std::chrono::microseconds(wait));
      wick_chat_cancel(chat_);
    }
  });
  const Tokens wanted = tokens_of(expected("chat")["tokens"]);
  for (int round = 0; round < 200; ++round) {
    check(wick_chat_rewind, chat_, 0);
    const Tokens tokens = ask(round % 2 == 0 ? "Something else" : "Hello", {.max_tokens = 64}).tokens;
    EXPECT_TRUE(round % 2 == 0 || std::equal(tokens.begin(), tokens.end(), wanted.begin()));
  }
  done = true;
  canceller.join();
}

TEST_F(ChatTest, CompletingAllowsSpecialTokensAndLeavesTheConversation) {
  const wick_sampling sampling{.struct_size = sizeof(sampling), .max_tokens = 64};
  check(wick_chat_complete, chat_, "<|start|>user\nHello<|end|><|start|>assistant\n", &sampling);
  EXPECT_EQ(read().text, expected("chat")["text"].text());
  EXPECT_TRUE(messages().empty());
}

TEST_F(ChatTest, TakesOtherTextFiles) {
  const std::string json = "\xEF\xBB\xBF" + test_file("seeds/tokenizer/byte_level.json");
  const std::string config = R"({"bos_token": {"content": "<s>"}, "chat_template": "{{ bos_token }}abc"})";
  const std::string jinja = "{{ bos_token }}ab\r\n";
  const wick_source files[] = {source_of(json), source_of(config), source_of(jinja)};
  open("chat.pte", {.tokenizer = files, .tokenizer_config = files + 1});
  EXPECT_EQ(ask("").prompt, (Tokens{0, 6}));
  open("chat.pte", {.tokenizer = files, .tokenizer_config = files + 1, .chat_template = files + 2});
  EXPECT_EQ(ask("").prompt, (Tokens{0, 5}));
}

TEST_F(ChatTest, NamesWhatIsWrong) {
  EXPECT_TRUE(fails(WICK_INVALID_INPUT, "not UTF-8 at byte 3", [&] { send("caf\xE9"); }));
  EXPECT_TRUE(fails(WICK_INVALID_INPUT, "temperature", [&] { send("a", {.temperature = NAN}); }));
  EXPECT_TRUE(fails(WICK_INVALID_INPUT, "stop string 0", [&] { send("a", {.stop_count = 1}); }));
  EXPECT_TRUE(fails(WICK_INVALID_INPUT, "a role", [&] { check(wick_chat_add, chat_, "user<|end|>", ""); }));
  EXPECT_TRUE(fails(WICK_INVALID_INPUT, "empty", [&] { check(wick_chat_complete, chat_, "", nullptr); }));
  EXPECT_TRUE(messages().empty());
  EXPECT_TRUE(fails(WICK_UNSUPPORTED, "for `transcribe`", [&] { open("whisper.pte", {}); }));
  EXPECT_TRUE(fails(WICK_INVALID_INPUT, "NULL", [&] { send("a"); }));
}

class TranscriberTest : public testing::Test {
 protected:
  TranscriberTest() {
    const wick_source model = source_of(sample("whisper.pte"));
    check(wick_transcriber_open, &model, nullptr, &transcriber_);
  }
  ~TranscriberTest() override { wick_transcriber_free(transcriber_); }

  void begin(const std::string& file, const char* language = nullptr) {
    const wick_source source = source_of(file);
    const wick_recording recording{.struct_size = sizeof(recording), .language = language, .file = &source};
    check(wick_transcriber_begin, transcriber_, &recording);
  }

  std::string cues() {
    std::string all;
    for (wick_segment segment{.struct_size = sizeof(segment)};;) {
      check(wick_transcriber_next, transcriber_, &segment);
      if (segment.text == nullptr) return all;
      all += segment.language + (" " + std::string(segment.srt));
    }
  }

  wick_transcriber* transcriber_ = nullptr;
};

TEST_F(TranscriberTest, FedAudioGivesWhatItsFileDoes) {
  const std::string wanted = "de 1\n00:00:00,240 --> 00:00:00,300\nthth\n\n";
  begin(sample("tone.wav"));
  EXPECT_EQ(cues(), wanted);

  check(wick_transcriber_begin, transcriber_, nullptr);
  for (size_t at = 44; at < sample("tone.wav").size(); at += 2) {
    int16_t code = 0;
    std::memcpy(&code, &sample("tone.wav")[at], 2);
    const float frame[] = {code / 32768.0F, code / 32768.0F};
    check(wick_transcriber_feed, transcriber_, frame, 1, 16'000, 2);
  }
  EXPECT_EQ(cues(), "");
  check(wick_transcriber_flush, transcriber_);
  EXPECT_EQ(cues(), wanted);
}

TEST_F(TranscriberTest, TakesALanguageThatTheModelKnows) {
  begin(sample("tone.wav"), "en");
  EXPECT_TRUE(cues().starts_with("en 1\n"));
  EXPECT_TRUE(fails(WICK_INVALID_INPUT, "'xx'. Its codes are en de", [&] { begin(sample("tone.wav"), "xx"); }));
}

TEST_F(TranscriberTest, CancellingEndsOneRecording) {
  begin(sample("tone.wav"));
  wick_transcriber_cancel(transcriber_);
  EXPECT_TRUE(fails(WICK_CANCELLED, "", [&] { cues(); }));
  begin(sample("tone.wav"));
  EXPECT_NE(cues(), "");
}

TEST_F(TranscriberTest, ReportsAFileThatIsCutOff) {
  const std::string cut = sample("tone.flac").substr(0, sample("tone.flac").size() - 100);
  begin(cut);
  EXPECT_TRUE(fails(WICK_INVALID_FILE, "cut off", [&] { cues(); }));
}

}  // namespace
}  // namespace wick::tasks
