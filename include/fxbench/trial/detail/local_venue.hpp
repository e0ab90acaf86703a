// A trial's session in the caller's own process, for benchmark, check and the assertions.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <fxbench/trial/detail/session.hpp>
#include <fxbench/trial/detail/venue.hpp>

namespace fxbench::detail {

template <class Subject>
class LocalVenue final : public Venue {
 public:
  /// The subject must outlive it.
  explicit LocalVenue(const Subject& subject, CheckTolerance limits = {},
                      MeasureOptions measure = {}, Tolerance tolerance = {})
      : subject_(&subject), limits_(limits), measure_(measure), tolerance_(tolerance) {}

  Loaded load(bool check) override {
    return session_.emplace(*subject_, LoadOptions{.check = check, .tolerance = limits_}).loaded();
  }

  Prepared prepare(const AnySpec& spec, const Entry& entry) override {
    return session_->prepare(spec, entry.backward, entry.checked);
  }

  Timed time(const AnyTimer& timer, Phase phase, const std::vector<std::string>& sides) override {
    return session_->time(sides, phase, timer, measure_, tolerance_);
  }

  Prepared recheck(const std::string& side) override { return session_->recheck(side); }
  void release() override { session_.reset(); }
  [[nodiscard]] bool holds() const override { return session_.has_value(); }

  [[nodiscard]] Side& side(const std::string& name) const { return session_->side(name); }

 private:
  const Subject* subject_;
  CheckTolerance limits_;
  MeasureOptions measure_;
  Tolerance tolerance_;
  std::optional<Session> session_;
};

}  // namespace fxbench::detail
