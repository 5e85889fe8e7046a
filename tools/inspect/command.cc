#include "tools/inspect/command.h"

#include <cstdio>

#include "tools/inspect/report.h"
#include "tools/runner/errors.h"
#include "tools/runner/files.h"
#include "tools/runner/flags.h"
#include "tools/runner/text.h"

namespace wick::inspect {
namespace {

using tools::store;

struct Request {
  std::vector<tools::Flag> flags() {
    return {
        {"data_path", "FILE,...", "The .ptd files that hold its weights, if it has any.", store(data_paths)},
        {"method_name", "NAME", "Look at this method alone.", store(method_name)},
        {"json", "", "Print JSON instead of text.", store(json)},
        {"memory_plot", "FILE", "Draw the memory plan over time, as SVG.", store(memory_plot)},
        {"reference", "", "Leave the optimizer out, so that the plot shows the file's own plan.", store(reference)},
        {"cpu_threads", "N", "Count scratch for N threads. Default: one for each performance core.",
         store(cpu_threads, 1, 1024)},
        {"version", "", "Print Wick's version.", store(version)},
        {"help", "", "Print this text.", store(help)},
    };
  }

  std::vector<std::string> data_paths;
  std::string method_name;
  std::string memory_plot;
  int64_t cpu_threads = 0;
  bool json = false;
  bool reference = false;
  bool version = false;
  bool help = false;
};

void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    throw tools::Refusal("cannot write to standard output");
  }
}

bool inspect(const std::vector<std::string_view>& arguments) {
  Request request;
  std::vector<std::string_view> models;
  tools::parse_flags(request.flags(), arguments, &models);
  if (request.help || request.version) {
    print(!request.help ? std::string("Wick ") + wick_version() + "\n"
                        : "Says what is in a PyTorch program (.pte), and what it takes to run.\n\n"
                          "  wick_inspect model.pte [FLAG...]\n\n" +
                              tools::describe_flags(request.flags()) +
                              "\nExit status: 0; 1 if this build cannot run all of the program; 2 for wrong usage.\n");
    return true;
  }
  if (models.size() != 1) throw tools::UsageError("give one .pte file");

  tools::enter_users_directory();
  const Options options{.data_files = {request.data_paths.begin(), request.data_paths.end()},
                        .threads = static_cast<int>(request.cpu_threads),
                        .reference = request.reference};
  const Report report = examine(std::string(models[0]), options, request.method_name);
  print(request.json ? to_json(report) : to_text(report));
  if (!request.memory_plot.empty()) tools::write_all_or_none({{request.memory_plot, to_svg(report)}});
  return report.runnable();
}

int complain(const char* message, int status) {
  std::fprintf(stderr, "wick_inspect: %s\n%s", tools::printable(message).c_str(),
               status == 2 ? "--help lists the flags.\n" : "");
  return status;
}

}  // namespace

int run_command(const std::vector<std::string_view>& arguments) {
  try {
    return inspect(arguments) ? 0 : 1;
  } catch (const tools::UsageError& error) {
    return complain(error.what(), 2);
  } catch (const tools::Refusal& refusal) {
    return complain(refusal.what(), 1);
  } catch (const std::bad_alloc&) {
    return complain("out of memory", 1);
  }
}

}  // namespace wick::inspect
