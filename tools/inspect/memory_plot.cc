// Draws memory plans as SVG: instructions from left to right, addresses from bottom to top, and a box for each tensor.
#include <algorithm>
#include <cstdio>

#include "tools/inspect/report.h"
#include "tools/runner/errors.h"
#include "tools/runner/text.h"

namespace wick::inspect {
namespace {

// In pixels.
constexpr double kWidth = 1000;
constexpr double kLeft = 90;
constexpr double kPlotWidth = 880;
constexpr double kPlotHeight = 340;
constexpr double kLine = 18;

constexpr size_t kListed = 6;

// By Block::Role. They stay distinct to those who are colour-blind.
constexpr const char* kRoles[] = {"temporary", "input", "output", "state"};
constexpr const char* kStyle =
    "<style>text{font:13px sans-serif;fill:#222}.title{font-size:17px;font-weight:bold}.end{text-anchor:end}"
    ".middle{text-anchor:middle}line{stroke:#ddd}.peak{stroke:#c00;stroke-width:1.5;stroke-dasharray:5 3}"
    "rect{stroke:#0006;stroke-width:.4}.temporary{fill:#9ecae9}.input{fill:#009e73}.output{fill:#e69f00}"
    ".state{fill:#cc79a7}.held{stroke:#c00;stroke-width:1.5}rect[class]:hover{stroke:#000;stroke-width:2}</style>\n";

std::string attribute(const char* name, double value) {
  char text[64];
  std::snprintf(text, sizeof(text), " %s=\"%.2f\"", name, value);
  return text;
}

// The least of `base`^n times 1, 2 or `third` that cuts the range into at most 8 parts.
uint64_t tick_step(uint64_t range, uint64_t base, uint64_t third) {
  for (uint64_t unit = 1;; unit *= base) {
    for (const uint64_t factor : {uint64_t{1}, uint64_t{2}, third}) {
      if (range / (unit * factor) < 8) return unit * factor;
    }
  }
}

class Canvas {
 public:
  void draw(const std::string& title, const Timeline& timeline) {
    timeline_ = &timeline;
    text(kLeft, top_ += 2 * kLine, "title", title);
    text(kLeft, top_ += 1.3 * kLine, "",
         "Tensors span " + bytes_text(timeline.height) + ". At most " + bytes_text(timeline.peak_bytes) +
             " are in use, at #" + std::to_string(timeline.peak) + " " + timeline.peak_name);
    top_ += kLine;
    draw_axes();
    draw_blocks();
    top_ += kPlotHeight + 3.3 * kLine;
    draw_key();
    top_ += kLine;
  }

  std::string finish() const {
    return "<svg xmlns=\"http://www.w3.org/2000/svg\"" + attribute("width", kWidth) + attribute("height", top_) +
           ">\n" + kStyle + "<rect width=\"100%\" height=\"100%\" fill=\"#fff\" style=\"stroke:none\"/>\n" + body_ +
           "</svg>\n";
  }

 private:
  double x_of(double instruction) const {
    return kLeft + kPlotWidth * instruction / static_cast<double>(std::max<Index>(timeline_->instructions, 1));
  }
  double y_of(uint64_t offset) const {
    return top_ +
           kPlotHeight * (1 - static_cast<double>(offset) / std::max(static_cast<double>(timeline_->height), 1.0));
  }

  void text(double x, double y, const std::string& style, const std::string& words) {
    body_ += "<text class=\"" + style + "\"" + attribute("x", x) + attribute("y", y) + ">" + tools::xml_text(words) +
             "</text>\n";
  }
  void line(double x1, double y1, double x2, double y2, const std::string& style) {
    body_ += "<line class=\"" + style + "\"" + attribute("x1", x1) + attribute("y1", y1) + attribute("x2", x2) +
             attribute("y2", y2) + "/>\n";
  }
  // Even the smallest is visible.
  void box(double x, double y, double width, double height, const std::string& style, const std::string& tip) {
    body_ += "<rect class=\"" + style + "\"" + attribute("x", x) + attribute("y", y) +
             attribute("width", std::max(width, 0.5)) + attribute("height", std::max(height, 0.5)) + "><title>" +
             tools::xml_text(tip) + "</title></rect>\n";
  }

  void draw_axes() {
    const double bottom = y_of(0);
    for (uint64_t offset = 0; offset <= timeline_->height; offset += tick_step(timeline_->height, 8, 4)) {
      line(kLeft, y_of(offset), kLeft + kPlotWidth, y_of(offset), "");
      text(kLeft - 8, y_of(offset) + 4, "end", bytes_text(offset));
    }
    const auto step = static_cast<Index>(tick_step(timeline_->instructions, 10, 5));
    for (Index at = 0; at < timeline_->instructions; at += step) {
      text(x_of(at + 0.5), bottom + kLine, "middle", std::to_string(at));
    }
    text(kLeft + kPlotWidth / 2, bottom + 2 * kLine, "middle", "instruction");
  }

  void draw_blocks() {
    for (const bool held : {false, true}) {
      for (const Block& block : timeline_->blocks) {
        if (block.is_alive_at(timeline_->peak) != held) continue;
        const double x = x_of(block.first);
        const double y = y_of(block.offset + block.size);
        box(x, y, x_of(block.last + 1) - x, y_of(block.offset) - y,
            kRoles[block.role] + std::string(held ? " held" : ""),
            bytes_text(block.size) + ": " + block.label + ", until #" + std::to_string(block.last));
      }
    }
    line(x_of(timeline_->peak + 0.5), top_ - 8, x_of(timeline_->peak + 0.5), y_of(0), "peak");
  }

  // The colours, and the largest tensors at the peak.
  void draw_key() {
    double x = kLeft;
    for (const char* role : kRoles) {
      box(x, top_ - 11, 12, 12, role, role);
      text(x + 18, top_, "", role);
      x += 110;
    }
    box(x, top_ - 11, 12, 12, "temporary held", "at the peak");
    text(x + 18, top_, "", "in use at the peak");
    text(kLeft, top_ += 1.5 * kLine, "", "The largest tensors at the peak:");

    std::vector<const Block*> held;
    for (const Block& block : timeline_->blocks) {
      if (block.is_alive_at(timeline_->peak)) held.push_back(&block);
    }
    std::stable_sort(held.begin(), held.end(), [](const Block* a, const Block* b) { return a->size > b->size; });
    for (size_t i = 0; i < std::min(held.size(), kListed); ++i) {
      text(kLeft + 70, top_ += kLine, "end", bytes_text(held[i]->size));
      text(kLeft + 85, top_, "", held[i]->label);
    }
    if (held.size() > kListed)
      text(kLeft + 85, top_ += kLine, "", "and " + std::to_string(held.size() - kListed) + " more");
  }

  const Timeline* timeline_ = nullptr;
  std::string body_;
  double top_ = 0;  // Of what is drawn next.
};

}  // namespace

std::string to_svg(const Report& report) {
  Canvas canvas;
  for (const MethodReport& method : report.methods) {
    if (method.is_metadata) continue;
    if (!method.as_written) throw tools::Refusal("cannot plot " + method.name + ": " + method.error);
    canvas.draw(method.name + (method.optimized ? ", optimized" : ", as written"),
                (method.optimized ? method.optimized : method.as_written)->timeline);
  }
  return canvas.finish();
}

}  // namespace wick::inspect
