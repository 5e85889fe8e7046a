#include "tasks/tokenizer/tokenizer.h"

#include "tasks/base/file.h"
#include "tasks/base/unicode.h"

namespace wick::tasks {
namespace {

// NFKC can make a text 11 times as long, and the byte alphabet twice that.
size_t most_bytes_for(std::string_view text) { return 32 * text.size() + 256; }

Json model_of(Json root) {
  if (!root.is_object() || root["model"].is_null()) fail(WICK_INVALID_FILE, "it is JSON, but no tokenizer.json");
  return root["model"];
}

// Old files do not name the type.
Segmenter read_segmenter(Json spec, const Vocabulary& vocabulary) {
  const char* const implied = !spec["merges"].is_null() ? "BPE" : spec["vocab"].is_array() ? "Unigram" : "WordPiece";
  const std::string_view type = spec["type"].text_or(implied);
  if (type == "BPE") return read_bpe(spec, vocabulary);
  if (type == "WordPiece") return read_word_piece(spec, vocabulary);
  if (type == "Unigram") return read_unigram(spec, vocabulary);
  refuse("model", type);
}

}  // namespace

std::unique_ptr<const Tokenizer> Tokenizer::parse(std::string_view json) {
  return std::make_unique<Tokenizer>(JsonDocument(json).root());
}

std::unique_ptr<const Tokenizer> Tokenizer::load(const wick_source& source) {
  return concerning(name_of(source, "the tokenizer"), [&] {
    if (source.path != nullptr && std::string_view(source.path).ends_with(".model")) {
      fail(WICK_UNSUPPORTED, "SentencePiece and tiktoken files are not read; use the model's tokenizer.json");
    }
    return parse(File(source).read_text(kMostJsonBytes));
  });
}

Tokenizer::Tokenizer(Json root)
    : vocabulary_(model_of(root)["vocab"]),
      segment_(read_segmenter(root["model"], vocabulary_)),
      normalizers_(read_normalizers(root["normalizer"])),
      pre_tokenizers_(read_pre_tokenizers(root["pre_tokenizer"])),
      decoders_(read_decoders(root["decoder"])),
      added_(root["added_tokens"], vocabulary_, [this](std::string_view text) { return normalize(text); }) {
  for_each_step(root["post_processor"], "processors",
                [&](Json step, std::string_view type) { read_frame(step, type); });
}

void Tokenizer::read_frame(Json step, std::string_view type) {
  constexpr size_t kMostTokens = 64;
  std::vector<Token> before;
  if (type == "BertProcessing" || type == "RobertaProcessing") {
    before.push_back(step["cls"].item(1).integer(kLargestToken));
    after_.push_back(step["sep"].item(1).integer(kLargestToken));
  } else if (type == "TemplateProcessing") {
    std::vector<Token>* side = &before;
    size_t items = 0;
    step["single"].for_each_item([&](Json item) {
      if (item["Sequence"].is_null()) {
        const Json tokens = step["special_tokens"][item["SpecialToken"]["id"].text()]["ids"];
        tokens.for_each_item([&](Json token) { side->push_back(token.integer(kLargestToken)); });
      } else {
        side = &after_;
      }
      if (std::max(++items, side->size()) > kMostTokens) fail(WICK_LIMIT_EXCEEDED, "it adds too many tokens to a text");
    });
  } else if (type != "ByteLevel") {  // That one only moves offsets.
    refuse("post-processor", type);
  }
  before_.insert(before_.begin(), before.begin(), before.end());
}

std::string Tokenizer::normalize(std::string_view text) const {
  std::string result(text);
  for (const Normalizer& step : normalizers_) {
    result = step(result, most_bytes_for(text));
    limit_growth(result.size(), most_bytes_for(text));
  }
  return result;
}

std::vector<Token> Tokenizer::encode(std::string_view text, bool allow_special) const {
  const Forbidden forbidden = [&](Token token) { return !allow_special && is_special(token); };
  return encode(
      text, AddedTokens::kRaw, [&](const AddedToken& added, size_t) { return !forbidden(added.token); }, forbidden);
}

std::vector<Token> Tokenizer::encode(std::string_view text, const Forbidden& is_control,
                                     const std::function<bool(size_t)>& is_trusted) const {
  const Accepts accepts = [&](const AddedToken& added, size_t at) {
    return is_control(added.token) ? is_trusted(at) : !added.is_normalized;
  };
  return encode(text, AddedTokens::kAll, accepts, is_control);
}

std::vector<Token> Tokenizer::encode(std::string_view text, AddedTokens::Stage stage, const Accepts& accepts_raw,
                                     const Forbidden& forbidden) const {
  require_utf8(text, "the text");
  const Accepts accepts_normalized = [&](const AddedToken& added, size_t) { return !forbidden(added.token); };
  std::vector<Token> tokens;
  for (const AddedTokens::Part& raw : added_.split(text, stage, accepts_raw)) {
    if (raw.token != kNoToken) {
      tokens.push_back(raw.token);
      continue;
    }
    const std::string normal = normalize(raw.text);
    for (const AddedTokens::Part& part : added_.split(normal, AddedTokens::kNormalized, accepts_normalized)) {
      if (part.token != kNoToken) {
        tokens.push_back(part.token);
      } else {
        const bool is_first = raw.text.data() == text.data() && part.text.data() == normal.data();
        encode_words(part.text, is_first, most_bytes_for(raw.text), forbidden, tokens);
      }
    }
  }
  return tokens;
}

void Tokenizer::encode_words(std::string_view text, bool is_first, size_t most_bytes, const Forbidden& forbidden,
                             std::vector<Token>& tokens) const {
  std::vector<std::string> words = {std::string(text)};
  for (const PreTokenizer& step : pre_tokenizers_) {
    std::vector<std::string> finer;
    for (const std::string& word : words) step(word, is_first && &word == words.data(), finer);
    words = std::move(finer);
    size_t bytes = 0;
    for (const std::string& word : words) bytes += word.size();
    limit_growth(bytes, most_bytes);
  }
  for (const std::string& word : words) segment_(word, forbidden, tokens);
}

std::vector<Token> Tokenizer::framed(std::vector<Token> tokens) const {
  tokens.insert(tokens.begin(), before_.begin(), before_.end());
  tokens.insert(tokens.end(), after_.begin(), after_.end());
  return tokens;
}

std::string Tokenizer::decode(std::span<const Token> tokens, bool spell_special) const {
  std::vector<Token> shown;
  for (const Token token : tokens) {
    if (!spelling(token).empty() && (spell_special || !is_special(token))) shown.push_back(token);
  }
  CharacterStream characters;
  std::string text;
  for (size_t i = 0; i < shown.size(); ++i)
    text += characters.push(bytes_of(shown[i], {i == 0, i + 1 == shown.size()}));
  return text + characters.finish();
}

std::string Tokenizer::bytes_of(Token token, Place place) const {
  const AddedToken* const added = added_.find(token);
  std::string bytes(added != nullptr ? added->normalized_spelling : vocabulary_.spelling(token));
  for (const Decoder& step : decoders_) bytes = step(std::move(bytes), place);
  return bytes;
}

Token Tokenizer::find(std::string_view spelling) const {
  const AddedToken* const added = added_.find(spelling);
  return added != nullptr ? added->token : vocabulary_.find(spelling);
}

std::string_view Tokenizer::spelling(Token token) const {
  const AddedToken* const added = added_.find(token);
  return added != nullptr ? added->spelling : vocabulary_.spelling(token);
}

bool Tokenizer::is_special(Token token) const {
  const AddedToken* const added = added_.find(token);
  return added != nullptr && added->is_special;
}

}  // namespace wick::tasks
