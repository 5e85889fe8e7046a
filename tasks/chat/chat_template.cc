#include "tasks/chat/chat_template.h"

#include <ctime>
#include <minja/minja.hpp>

#include "tasks/base/failure.h"
#include "tasks/base/unicode.h"

namespace wick::tasks {
namespace {

// Work is about the bytes that are touched, and so it also bounds memory.
constexpr uint64_t kBaseWork = 16 << 20;
constexpr uint64_t kWorkPerMessage = 512 << 10;
constexpr uint64_t kWorkPerByte = 128;
constexpr int kMostDepth = 128;
constexpr int kMostTermsInTag = 1000;

// What minja's hooks draw on, while it lives.
struct Budget {
  explicit Budget(uint64_t work) : work_left(work) { current = this; }
  Budget(const Budget&) = delete;
  ~Budget() {
    for (const auto& release : releases) release();
    current = nullptr;
  }

  [[noreturn]] void exceed(const char* reason) {
    is_exceeded = true;
    throw std::runtime_error(reason);
  }

  static inline thread_local Budget* current = nullptr;
  uint64_t work_left;
  int depth = 0;
  int terms = 0;
  bool is_exceeded = false;
  std::vector<std::function<void()>> releases;
};

template <class Body>
auto within_budget(uint64_t work, wick_status status, const Body& body) {
  Budget budget(work);
  try {
    return body();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    const std::string_view reason = error.what();  // Further lines are the places of the enclosing blocks.
    fail(budget.is_exceeded ? WICK_LIMIT_EXCEEDED : status,
         "the chat template: ", reason.substr(0, std::min<size_t>(reason.find('\n'), 500)));
  }
}

minja::Value format_now(const std::shared_ptr<minja::Context>&, minja::ArgumentsValue& arguments) {
  arguments.expectArgs("strftime_now", {1, 1}, {0, 0});
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  char text[256];
  const std::string format = arguments.args[0].get<std::string>();
  return std::string(text, std::strftime(text, sizeof(text), format.c_str(), localtime_r(&now, &local)));
}

// Jinja reads any line ending as "\n".
std::string with_plain_newlines(std::string_view source) {
  std::string text;
  for (size_t i = 0; i < source.size(); ++i) {
    if (!source.substr(i).starts_with("\r\n")) text += source[i];
  }
  return text;
}

}  // namespace

ChatTemplate::ChatTemplate(std::string_view source, std::map<std::string, std::string> variables)
    : variables_(std::move(variables)) {
  if (source.size() > kMostTemplateBytes) {
    fail(WICK_LIMIT_EXCEEDED, "the chat template has more than ", kMostTemplateBytes, " bytes");
  }
  if (valid_length(source) < source.size()) fail(WICK_INVALID_FILE, "the chat template is not UTF-8");
  root_ = within_budget(kBaseWork + kWorkPerByte * source.size(), WICK_INVALID_FILE, [&] {
    return minja::Parser::parse(with_plain_newlines(source), {.trim_blocks = true, .lstrip_blocks = true});
  });
}

std::string ChatTemplate::render(std::span<const Message> messages) const {
  uint64_t work = kBaseWork;
  for (const Message& message : messages) work += kWorkPerMessage + kWorkPerByte * message.text.size();
  // A template refuses a conversation, such as one whose roles do not alternate, by raising an error.
  return within_budget(work, WICK_INVALID_INPUT, [&] {
    minja::Value list = minja::Value::array();
    for (const Message& message : messages) {
      minja::Value item = minja::Value::object();
      item.set("role", message.role);
      item.set("content", message.text);
      list.push_back(item);
    }
    const auto context = minja::Context::make(minja::Value::object());
    for (const auto& [name, value] : variables_) context->set(name, value);
    context->set("messages", list);
    context->set("add_generation_prompt", true);
    context->set("strftime_now", minja::Value::callable(format_now));
    return root_->render(context);
  });
}

}  // namespace wick::tasks

// The hooks of third_party/minja.patch.
namespace minja {

using wick::tasks::Budget;

void charge(uint64_t work) {
  Budget& budget = *Budget::current;
  if (work > budget.work_left) budget.exceed("it does too much work");
  budget.work_left -= work;
}

void count_term(bool first_of_tag) {
  Budget& budget = *Budget::current;
  budget.terms = first_of_tag ? 0 : budget.terms + 1;
  if (budget.terms > wick::tasks::kMostTermsInTag) budget.exceed("an expression is too long");
}

void track(std::function<void()> release) {
  charge(128);
  Budget::current->releases.push_back(std::move(release));
}

Level::Level() {
  charge(16);
  if (Budget::current->depth == wick::tasks::kMostDepth) Budget::current->exceed("it is nested too deeply");
  ++Budget::current->depth;
}

Level::~Level() { --Budget::current->depth; }

}  // namespace minja
