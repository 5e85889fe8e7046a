// Character classes as the tokenizers package has them. Its tables are those of Unicode 8 and 9, and models are trained
// on what it makes of a text. So each pattern leaves out the ranges that later versions added, and keeps the few
// characters that they took away. test_tokenizers.py compares them on every character.
#pragma once

#include <string_view>

namespace wick::tasks {

// With the symbols of ASCII.
inline constexpr std::string_view kPunctuation =
    R"([\p{P}$+<=>^`|~\x{166D}\x{111C9}](?<![)"
    R"(\x{61D}\x{9FD}-\x{A76}\x{C77}-\x{C84}\x{1B4E}-\x{1B4F}\x{1B7D}-\x{1B7F}\x{2E43}-\x{2E63}\x{10D6E}-\x{10F89})"
    R"(\x{113D4}-\x{1145D}\x{11660}-\x{116B9}\x{1183B}-\x{11FFF}\x{12FF1}-\x{12FF2}\x{16D6D}-\x{16FE2})"
    R"(\x{1E5FF}-\x{1E95F})"
    "])";

// But for tabs and line ends.
inline constexpr std::string_view kInvisible = R"([\p{Cc}\p{Cf}\p{Co}\x{FFFD}](?<![)"
                                               R"(\x{9}\x{A}\x{D}\x{890}-\x{8E2}\x{110CD}-\x{1343F})"
                                               "])";

inline constexpr std::string_view kNonspacingMark =
    R"([\p{Mn}\x{1734}\x{1171E}](?<![)"
    R"(\x{5C8}-\x{5C9}\x{7FD}\x{897}-\x{8E1}\x{9FE}\x{AFA}-\x{AFF}\x{B53}-\x{B55}\x{C04}-\x{C3C}\x{D00})"
    R"(\x{D3B}-\x{D3C}\x{D81}\x{EBA}\x{ECE}\x{180F}-\x{1886}\x{1ABF}-\x{1AF0}\x{1DF6}-\x{1DFB}\x{A82C}\x{A8C5})"
    R"(\x{A8FF}\x{A9BD}\x{10D24}-\x{10F85}\x{11070}-\x{11074}\x{110C2}\x{111C9}\x{111CF}\x{1123E}-\x{11241}\x{1133B})"
    R"(\x{113BB}-\x{1145E}\x{1182F}-\x{1612F}\x{16F4F}\x{16FE4}\x{1CF00}-\x{1D128}\x{1D25B}-\x{1D25C})"
    R"(\x{1E000}-\x{1E6F5}\x{1E944}-\x{1E94A})"
    "])";

inline constexpr std::string_view kMark =
    R"([\p{M}\x{1CF2}\x{1CF3}](?<![)"
    R"(\x{5C8}-\x{5C9}\x{7FD}\x{897}-\x{8D3}\x{9FE}\x{AFA}-\x{AFF}\x{B53}-\x{B55}\x{C04}-\x{C3C}\x{CF3}-\x{D00})"
    R"(\x{D3B}-\x{D3C}\x{D81}\x{EBA}\x{ECE}\x{1715}\x{180F}\x{1ABF}-\x{1AF0}\x{1CF7}\x{1DF6}-\x{1DFA}\x{A82C}\x{A8FF})"
    R"(\x{10D24}-\x{10F85}\x{11070}-\x{11074}\x{110C2}\x{11145}-\x{11146}\x{111C9}\x{111CE}-\x{111CF}\x{11241})"
    R"(\x{1133B}\x{113B8}-\x{113E2}\x{1145E}\x{1182C}-\x{11B67}\x{11D31}-\x{1612F}\x{16F4F}\x{16F7F}-\x{16F87})"
    R"(\x{16FE4}-\x{16FF1}\x{1CF00}-\x{1D128}\x{1D250}-\x{1D281}\x{1E08F}-\x{1E6F5})"
    "])";

// Characters that no normal form changes or moves.
inline constexpr std::string_view kTooNewToNormalize =
    "["
    R"(\x{558}\x{58B}-\x{58C}\x{5C8}-\x{5C9}\x{7FD}\x{897}-\x{8D3}\x{9FE}\x{C3C}\x{D3B}-\x{D3C}\x{EBA}\x{1715})"
    R"(\x{1ABF}-\x{1AF0}\x{1DF6}-\x{1DFA}\x{209D}-\x{209F}\x{32FF}\x{A7F1}-\x{A7F4}\x{A82C}\x{AB69})"
    R"(\x{105C9}-\x{107BF}\x{10D24}-\x{10F85}\x{11070}\x{1133B}\x{11383}-\x{113D0}\x{1145E}\x{11839}-\x{11A99})"
    R"(\x{11D42}-\x{1612F}\x{16D68}-\x{1B126}\x{1CCD6}-\x{1D128}\x{1D250}-\x{1D281}\x{1D6A6}\x{1DF95}-\x{1DFFF})"
    R"(\x{1E030}-\x{1E6F5}\x{1F16C}\x{1FBF0}-\x{1FBF9})"
    "]";

}  // namespace wick::tasks
