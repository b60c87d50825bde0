#pragma once

#include <ingot/ingot.h>

#include <filesystem>
#include <iostream>
#include <string>

struct Arguments {
  std::filesystem::path folder;
  std::string device = "cpu";
  std::int64_t steps = 2000;
};

inline Arguments parse_arguments(int argc, char** argv) {
  bool valid = argc % 2 == 0;
  Arguments arguments{valid ? argv[1] : ""};
  for (int i = 2; valid && i < argc; i += 2) {
    const std::string flag = argv[i];
    valid = flag == "--device" || flag == "--steps";
    if (flag == "--device") arguments.device = argv[i + 1];
    if (flag == "--steps") arguments.steps = std::atoll(argv[i + 1]);
  }
  if (!valid)
    throw ingot::InputError("usage: FOLDER [--device cpu|cuda[:N]|opencl[:N]] [--steps N]");
  return arguments;
}

inline int run_example(int argc, char** argv, void (*example)(const Arguments&)) try {
  example(parse_arguments(argc, argv));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
