#include "tasks/chat/prompter.h"

#include <random>

#include "tasks/test/support.h"

namespace wick::tasks {
namespace {

constexpr Token kStart = 0, kThink = 16;

std::vector<Token> prompt(const std::string& source, const std::vector<Message>& messages) {
  static const auto tokenizer = Tokenizer::parse(test_file("seeds/tokenizer/byte_level.json"));
  return Prompter(*tokenizer, {.chat_template = source}).tokens_of(messages);
}

std::string render(const std::string& source) { return ChatTemplate(source, {}).render({}); }

TEST(Prompter, AMessageSpellsNoControlTokenAloneOrWithItsNeighbours) {
  const std::string source = "<s>{% for message in messages %}{{ message.content | trim }}{% endfor %}><think>";
  const std::string parts[] = {"<s>", "<think>", "<", "s", ">", "<s", "<think", " ", "\uFDD0", "a"};
  std::mt19937 random(19);
  for (int round = 0; round < 2000; ++round) {
    std::vector<Message> messages(3, {"user", ""});
    for (int part = 0; part < 6; ++part) messages[random() % 3].text += parts[random() % std::size(parts)];
    const std::vector<Token> tokens = prompt(source, messages);
    ASSERT_EQ(tokens.front(), kStart);
    ASSERT_EQ(tokens.back(), kThink);
    ASSERT_EQ(std::count(tokens.begin(), tokens.end(), kStart) + std::count(tokens.begin(), tokens.end(), kThink), 2);
  }
}

TEST(Prompter, AMessageKeepsAllItsText) {
  // The mark is three unknown bytes.
  EXPECT_EQ(prompt("{{ messages[0].content }}", {{"user", "<s>\uFDD0ab<"}}),
            (std::vector<Token>{9, 10, 11, 1, 1, 1, 5, 9}));
}

TEST(Prompter, AReplyKeepsTheTokensThatAreNotSpecial) {
  EXPECT_EQ(prompt("{{ messages[0].content }}<think>", {{"assistant", "<think><s>"}}),
            (std::vector<Token>{kThink, 9, 10, 11, kThink}));
}

TEST(ChatTemplate, RendersAsJinjaDoes) {
  const ChatTemplate turns(test_file("seeds/template/turns.jinja"), {{"bos_token", "^"}});
  std::vector<Message> messages = {{"system", " S "}, {"user", "a"}, {"assistant", "b</think>\nc"}, {"user", "d"}};
  EXPECT_EQ(turns.render(messages), "^<s>S\na<s>c<s>d<think>");
  messages.push_back({"user", "e"});
  EXPECT_TRUE(fails(WICK_INVALID_INPUT, "Roles must alternate", [&] { turns.render(messages); }));
  EXPECT_EQ(render("a\r\n  {{ 'abc'[1:9] }}\n  {% if true %}\n{{ [1, 2][-9:] }}{% endif %}\n"), "a\n  bc\n[1, 2]");
}

TEST(ChatTemplate, HasWorkToSpareForALongConversation) {
  std::vector<Message> messages(1000, {"user", repeated("a", 1000)});
  for (size_t turn = 1; turn < messages.size(); turn += 2) messages[turn].role = "assistant";
  EXPECT_GT(ChatTemplate(test_file("seeds/template/turns.jinja"), {}).render(messages).size(), 1'000'000);
}

TEST(ChatTemplate, BoundsAHostileTemplate) {
  const std::string growing = "{% set n = namespace(x='a') %}{% for i in range(9000) %}{% set n.x = ";
  for (const std::string& source : std::initializer_list<std::string>{
           "{% for i in range(10000000000) %}{% endfor %}",
           "{% for i in range(1000) %}{% for j in range(1000) %}{% for k in range(1000) %}" +
               repeated("{% endfor %}", 3),
           "{{ range(1, 0, 0) }}",
           "{{ 'a' * 10000000000 }}",
           "{{ 'a' | indent(10000000000, true) }}",
           "{{ [[1]] | tojson(indent=2000000000) }}",
           growing + "n.x + n.x %}{% endfor %}",
           growing + "[n.x] %}{% endfor %}{{ n.x }}",
           "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}",
           "{% set x = [] %}{{ x.append(x) }}{{ x }}",
           "{{ " + repeated("(", 50'000) + " }}",
           "{{ " + repeated("not ", 20'000) + " }}",
           "{{ " + repeated("1+", 50'000) + "1 }}",
           repeated("{% if 1 %}", 10'000),
           repeated("a", 200'000),
       }) {
    EXPECT_TRUE(fails(WICK_LIMIT_EXCEEDED, "chat template", [&] { render(source); })) << source.substr(0, 80);
  }
  for (const char* const source : {"{{ 1 // 0 }}", "{{ 1 % 0 }}", "{{ 'a'.split('') }}", "{{ range(1, 2, 3, 4) }}"}) {
    EXPECT_TRUE(fails(WICK_INVALID_INPUT, "at row 1", [&] { render(source); })) << source;
  }
  EXPECT_TRUE(fails(WICK_INVALID_FILE, "Unterminated for", [] { render("{% for x in y %}"); }));
  EXPECT_EQ(render("{#" + repeated("a", 60'000) + "#}" + repeated(" ", 60'000) + "{{- 1 }}"), "1");
}

}  // namespace
}  // namespace wick::tasks
