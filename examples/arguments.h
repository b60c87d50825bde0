#pragma once

#include <ingot/core.h>

#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <string>

struct Arguments {
  std::string device = "cpu";
  /// For the examples that read a corpus.
  std::filesystem::path folder;
  std::int64_t steps = 2000;
};

/// Bad arguments end the program, as does a device that cannot be used.
inline Arguments parse_arguments(int argc, char** argv, bool reads_corpus = false) try {
  const int first_flag = reads_corpus ? 2 : 1;
  bool valid = argc >= first_flag && (argc - first_flag) % 2 == 0;
  Arguments arguments{.folder = valid && reads_corpus ? argv[1] : ""};
  for (int i = first_flag; valid && i < argc; i += 2) {
    const std::string flag = argv[i];
    valid = flag == "--device" || (reads_corpus && flag == "--steps");
    if (flag == "--device") arguments.device = argv[i + 1];
    if (valid && flag == "--steps") {
      arguments.steps = std::strtoll(argv[i + 1], nullptr, 10);
      valid = arguments.steps > 0;
    }
  }
  if (!valid) {
    throw ingot::InputError(std::string("usage: ") + argv[0] +
                            (reads_corpus ? " FOLDER [--steps N]" : "") +
                            " [--device cpu|cuda[:N]|opencl[:N]]");
  }
  ingot::compile({}, {ingot::zeros({})}, {.device = arguments.device});
  return arguments;
} catch (const ingot::Error& error) {
  std::cerr << error.what() << '\n';
  std::exit(2);
}

inline int run_on_corpus(int argc, char** argv, void (*example)(const Arguments&)) try {
  example(parse_arguments(argc, argv, /*reads_corpus=*/true));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
