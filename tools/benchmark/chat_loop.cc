// Prints the tokens per second of a converted model alone, and within the chat loop for each way of sampling.
// The two take turns token by token, at the same positions, so that both meet the same noise. Usage: chat_loop
// MODEL.pte
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "wick/module.h"
#include "wick/tasks.h"

namespace {

constexpr int kThreads = 2;
constexpr size_t kTokens = 400;

void insist(bool holds, const char* message) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", message);
  std::exit(1);
}

template <class Body>
double seconds_of(const Body& body) {
  const auto start = std::chrono::steady_clock::now();
  body();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double rate_of(std::vector<double> seconds) {
  std::nth_element(seconds.begin(), seconds.begin() + seconds.size() / 2, seconds.end());
  return 1 / seconds[seconds.size() / 2];
}

void compare(const char* name, wick_sampling sampling, wick_chat* chat, wick::Module& module) {
  const char* const stop = "THE END";
  sampling.struct_size = sizeof(sampling);
  sampling.stop = &stop;
  sampling.stop_count = 1;
  sampling.max_tokens = 100;
  std::vector<double> bare, looped;
  wick_error error;
  for (; bare.size() < kTokens; ++sampling.seed) {
    insist(wick_chat_complete(chat, "Once upon a time, in a village", &sampling, &error) == WICK_OK, error.message);
    wick_reply reply{.struct_size = sizeof(reply)};
    for (const char* piece = ""; piece != nullptr;) {
      const size_t before = reply.reply_tokens;
      const double step =
          seconds_of([&] { insist(wick_chat_next(chat, &piece, nullptr, &error) == WICK_OK, error.message); });
      wick_chat_reply(chat, &reply, nullptr);
      if (before == 0 || reply.reply_tokens != before + 1) continue;  // The prompt, or a piece of several tokens.
      const int64_t position = static_cast<int64_t>(reply.prompt_tokens + before) - 1, token = reply.tokens[position];
      const std::vector<wick::Input> inputs = {wick::Input(&token, {1, 1}), wick::Input(&position, {1})};
      bare.push_back(seconds_of([&] { insist(static_cast<bool>(module.run(inputs)), "the bare model failed"); }));
      looped.push_back(step);
    }
  }
  std::printf("| %s | %.1f | %.1f | %.1f%% |\n", name, rate_of(bare), rate_of(looped),
              100 * (1 - rate_of(looped) / rate_of(bare)));
}

}  // namespace

int main(int count, char** words) {
  insist(count == 2, "usage: chat_loop MODEL.pte");
  wick::Module module(words[1], {.threads = kThreads});
  const wick_source model{.struct_size = sizeof(model), .path = words[1]};
  const wick_options runtime{.struct_size = sizeof(runtime), .threads = kThreads};
  const wick_chat_options options{.struct_size = sizeof(options), .runtime = &runtime};
  wick_chat* chat = nullptr;
  wick_error error;
  insist(wick_chat_open(&model, &options, &chat, &error) == WICK_OK, error.message);
  std::puts("| Sampling | Bare model, tokens/s | Chat loop, tokens/s | Slower by |\n|---|---|---|---|");
  compare("Greedy", {}, chat, module);
  compare("Temperature 0.8, top-p 0.95", {.temperature = 0.8F, .top_p = 0.95F}, chat, module);
  compare("Those, top-k 40, min-p 0.05 and a penalty",
          {.repetition_penalty = 1.1F, .temperature = 0.8F, .top_k = 40, .top_p = 0.95F, .min_p = 0.05F}, chat, module);
  wick_chat_free(chat);
}
