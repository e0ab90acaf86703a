// Tunes a target with a switch of its own, and with none of the built-in ones but eager.
#include <iostream>

#include <fxbench/fxbench.hpp>

int main(int argc, char** argv) {
  fxbench::serve_tuning<fxbench::WallTimer>();  // The trials run in processes of this program.
  const fxbench::Switch fusion{.name = "fusion",
                               .change = {.name = "aggressive_fusion", .value = "True"},
                               .needs = {fxbench::Trait::inductor}};
  const fxbench::Target target{argc > 1 ? argv[1] : "model.py:build"};
  const fxbench::Tuning best =
      fxbench::tune<fxbench::WallTimer>(target, {.switches = {fusion}, .only = {"eager"}});
  std::cout << to_text(best);
  return best.trials.at(2).status == fxbench::Status::ok ? 0 : 1;
}
