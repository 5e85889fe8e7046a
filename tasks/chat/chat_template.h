// A Jinja chat template, on minja, within limits of size, work and depth.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace minja {
class TemplateNode;
}

namespace wick::tasks {

inline constexpr size_t kMostTemplateBytes = 128 << 10;

struct Message {
  std::string role;
  std::string text;
};

class ChatTemplate {
 public:
  // `variables` are such as "bos_token".
  ChatTemplate(std::string_view source, std::map<std::string, std::string> variables);

  // Ends with what makes the model reply.
  std::string render(std::span<const Message> messages) const;

 private:
  std::shared_ptr<const minja::TemplateNode> root_;
  std::map<std::string, std::string> variables_;
};

}  // namespace wick::tasks
