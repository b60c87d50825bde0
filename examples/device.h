#pragma once

#include <ingot/core.h>

#include <cstdlib>
#include <iostream>
#include <string>

/// The device that `--device NAME` asks for, or the CPU. Any other argument ends the program, as
/// does a device that cannot be used.
inline std::string device_from(int argc, char** argv) {
  if (argc == 1) return "cpu";
  if (argc != 3 || std::string(argv[1]) != "--device") {
    std::cerr << "usage: " << argv[0] << " [--device cpu|cuda[:N]|opencl[:N]]\n";
    std::exit(2);
  }
  try {
    ingot::compile({}, {ingot::zeros({})}, {.device = argv[2]});
    return argv[2];
  } catch (const ingot::Error& error) {
    std::cerr << error.what() << '\n';
  }
  std::exit(2);
}
